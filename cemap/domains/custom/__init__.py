"""A user's own model, inputs and labels."""
