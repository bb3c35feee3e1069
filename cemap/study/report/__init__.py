"""A run's report, and the examples that it shows."""
