<?xml version="1.0" encoding="UTF-8"?>
<invoice number="R-1043">
  <customer>Example Theatre</customer>
  <line item="Posters, A1" quantity="150" price="2.40"/>
  <line item="Delivery" quantity="1" price="12.50"/>
  <total>327.50</total>
</invoice>
