"""From a network, its mappers and an ontology to explanations. Internal."""
