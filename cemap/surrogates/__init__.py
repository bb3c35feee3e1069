"""Small models that explain a network without an ontology: soft trees, grey boxes and action-influence models."""
