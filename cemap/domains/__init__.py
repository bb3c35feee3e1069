"""Kinds of data and network that cemap can study. Internal."""
