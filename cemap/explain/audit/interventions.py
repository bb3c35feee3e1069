"""Kept until the buildings import it from `cemap.explain.reliance.learning`."""

MOST_EXAMPLES = 2000
