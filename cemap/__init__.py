"""cemap explains a network's outputs in the words of an OWL ontology."""
