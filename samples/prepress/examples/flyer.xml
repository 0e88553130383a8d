<?xml version="1.0" encoding="UTF-8"?>
<order number="7001">
  <contact>orders@example.com</contact>
  <pages>2</pages>
  <quantity>5000</quantity>
</order>
