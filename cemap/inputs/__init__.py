"""Inputs as users give them, and as a network takes them."""
