"""Labels are read in `explain/`, where the audit can reach them."""

from cemap.explain.labels import Labels, read_labels, usable_concepts

__all__ = ["Labels", "read_labels", "usable_concepts"]
