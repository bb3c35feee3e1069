"""Seeds that derive from names, so that no result depends on the order or place in which work is done."""

import hashlib


def derive_seed(*names: str | int) -> int:
    digest = hashlib.sha256(repr(names).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1
