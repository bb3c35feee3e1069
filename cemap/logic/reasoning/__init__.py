"""Deciding what follows from an ontology."""
