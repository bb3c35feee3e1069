<?xml version='1.0' encoding='utf-8'?>
<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog" prefer="public">
  <uri name="urn:cemap:import:2" uri="import-1.owl" />
  <uri name="urn:cemap:import:1" uri="import-2.owl" />
</catalog>