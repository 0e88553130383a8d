<?xml version="1.0" encoding="UTF-8"?>
<order number="7002">
  <contact>orders@example.com</contact>
  <pages>1</pages>
  <quantity>250</quantity>
</order>
