<?xml version="1.0" encoding="UTF-8"?>
<invoice number="R-1042">
  <customer>Example Books Ltd</customer>
  <line item="Catalogues, 96 pages" quantity="5000" price="3.10"/>
  <line item="Delivery" quantity="1" price="12.50"/>
  <total>15512.50</total>
</invoice>
