<?xml version="1.0" encoding="UTF-8"?>
<invoice number="R-1041">
  <customer>Example Bäckerei GmbH</customer>
  <line item="Flyers, A5" quantity="2000" price="0.08"/>
  <line item="Delivery" quantity="1" price="12.50"/>
  <total>172.50</total>
</invoice>
