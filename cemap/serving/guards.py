"""Who is let in, and how many at once."""

import hashlib
import hmac
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException

from cemap.errors import CemapError
from cemap.inputs.files import TooLargeError


class UnavailableError(CemapError):
    """Nothing is wrong with the request, and it may be sent again."""


def status_of(error: CemapError) -> int:
    return 503 if isinstance(error, UnavailableError) else 413 if isinstance(error, TooLargeError) else 400


def digest_of(token: str) -> bytes:
    """Replicas are given only this, since Ray stores their arguments."""
    return hashlib.sha256(token.encode()).digest()


def require_token(given: str | None, digest: bytes) -> None:
    if given is None or not hmac.compare_digest(digest_of(given), digest):
        cause = "This service needs a token" if given is None else "The token is wrong"
        raise HTTPException(401, f"{cause}. Send it as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})


class Queue:
    """Counts the work under way, on one event loop."""

    def __init__(self, length: int) -> None:
        self.length, self._taken = length, 0

    @contextmanager
    def places(self, count: int, held: int = 0) -> Iterator[None]:
        """For a request that already has `held` places. One that is alone always fits."""
        if count and self._taken > held and self._taken + count > self.length:
            raise UnavailableError(f"The queue is full, at its limit of {self.length}. Try again.")
        self._taken += count
        try:
            yield
        finally:
            self._taken -= count
