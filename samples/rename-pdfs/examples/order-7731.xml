<?xml version="1.0" encoding="UTF-8"?>
<order number="7731">
  <file name="upload1.pdf" part="cover"/>
  <file name="upload2.pdf" part="inside"/>
</order>
