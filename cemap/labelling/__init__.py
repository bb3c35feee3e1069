"""Concept labels from words: a pretrained model scores each input against phrases, and a few checks correct it."""
