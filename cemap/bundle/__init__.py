"""A bundle: a network, its mappers and the ontology, in memory and in a folder."""
