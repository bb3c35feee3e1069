"""Explanations from a bundle's surrogates."""
