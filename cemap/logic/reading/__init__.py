"""Reads OWL in six syntaxes into an `Ontology`, and stores one again. Nothing here touches the network."""
