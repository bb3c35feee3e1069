"""Local mappers, which score each position of a layer: a patch of pixels, or a token."""
