"""Mappers: small networks that read one concept from activations. Needs only torch and NumPy. Internal."""
