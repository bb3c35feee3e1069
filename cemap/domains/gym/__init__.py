"""Gymnasium agents: loading them, playing them, and rules in the words of their states."""
