<optician.Customer>
  <name>Mira Holt</name>
  <eyeColor>Green</eyeColor>
  <city>Bergen</city>
</optician.Customer>
