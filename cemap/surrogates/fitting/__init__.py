"""Fitting surrogates to a bundle's network, from inputs or from play, and comparing them."""
