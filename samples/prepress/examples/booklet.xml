<?xml version="1.0" encoding="UTF-8"?>
<order number="7003">
  <contact>orders@example.com</contact>
  <pages>4</pages>
  <quantity>100</quantity>
</order>
