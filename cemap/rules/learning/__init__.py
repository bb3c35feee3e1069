"""Short rules from a classifier's concept labels to its outputs, kept as OWL axioms."""
