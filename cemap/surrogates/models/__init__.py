"""The surrogates themselves, and their stored form."""
