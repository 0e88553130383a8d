<?xml version="1.0" encoding="UTF-8"?>
<invoice number="R-1044">
  <customer>Example Clinic</customer>
  <line item="Letterheads" quantity="1000" price="0.11"/>
  <line item="Delivery" quantity="1" price="12.50"/>
  <total>122.50</total>
</invoice>
