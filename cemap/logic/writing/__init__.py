"""Writes ontologies: into a bundle, with further axioms, or as one file."""
