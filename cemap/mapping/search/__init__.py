"""The searches for a mapper's cell."""
