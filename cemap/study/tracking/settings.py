"""The study file's `[tracking]` table. No stage's key depends on it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field


@dataclass(frozen=True)
class Tracking:
    experiment: Annotated[str, Field(min_length=1, max_length=256)] | None = None  # by default, the run folder's name
