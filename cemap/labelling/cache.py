"""The labeller's finished work, kept by the content of each input, so that none of it is done twice."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from cemap.errors import CemapError

T = TypeVar("T")


def digest(*parts: str | bytes) -> bytes:
    encoded = (part if isinstance(part, bytes) else part.encode(errors="replace") for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in encoded)).digest()


@dataclass(frozen=True)
class Cache:
    """One SQLite file for each model, which several processes may share."""

    path: Path

    @classmethod
    def of(cls, fingerprint: str) -> "Cache":
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        return cls(home / "cemap" / "labelling" / f"{fingerprint}.sqlite")

    def vectors(
        self, keys: Sequence[bytes], items: Sequence[T], compute: Callable[[list[T]], np.ndarray], batch_size: int
    ) -> np.ndarray:
        """A row for each item. Those that are new are computed in their order, and each batch is saved at once."""
        with self._opened() as database:
            rows = (database.execute("SELECT key, vector FROM vectors WHERE key = ?", (key,)) for key in keys)
            known: dict[bytes, bytes] = dict(row for found in rows for row in found)
            missing = list({key: item for key, item in zip(keys, items, strict=True) if key not in known}.items())
            for start in range(0, len(missing), batch_size):
                batch = dict(missing[start : start + batch_size])
                computed = compute(list(batch.values())).astype("<f4")
                fresh = {key: vector.tobytes() for key, vector in zip(batch, computed, strict=True)}
                with database:
                    database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", fresh.items())
                known |= fresh
        return np.stack([np.frombuffer(known[key], "<f4") for key in keys])

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        fix = "Delete it, or set XDG_CACHE_HOME to a folder that can be written."
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CemapError(f"Cannot make the labeller's cache {self.path}: {error.strerror}. {fix}") from None
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
                yield database
        except sqlite3.Error as error:
            raise CemapError(f"Cannot use the labeller's cache {self.path}: {error}. {fix}") from None
