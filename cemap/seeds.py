"""Seeds that derive from names, so that no result depends on the order or place in which work is done."""

import hashlib


def derive_seed(*names: str | int) -> int:
    plain = tuple(str(name) if isinstance(name, str) else int(name) for name in names)  # NumPy 2 prints its own
    digest = hashlib.sha256(repr(plain).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


def short_seed(seed: int) -> int:
    """scikit-learn takes only 32 bits."""
    return seed % 2**32
