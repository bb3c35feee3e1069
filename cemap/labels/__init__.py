"""Concept labels as people keep them, matched to inputs and to an ontology. Nothing here imports torch."""

from cemap.labels.reading import Labels, read_labels
from cemap.labels.usable import usable_concepts

__all__ = ["Labels", "read_labels", "usable_concepts"]
