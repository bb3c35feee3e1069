"""Concepts and proofs in English."""
