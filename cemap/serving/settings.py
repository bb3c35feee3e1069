"""The application's `args`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from cemap.bounds import bounded
from cemap.errors import CemapError

TOKEN = "CEMAP_TOKEN"


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Settings:
    bundles: Annotated[tuple[str, ...], Field(min_length=1)]  # folders, or MLflow's URIs
    model: str | None = None
    token_file: str | None = None
    samples: bool = False
    queue_length: int = bounded(512, 1, 8192)
    batch_size: int = bounded(64, 1, 256)
    concurrent_batches: int = bounded(2, 1, 256)
    preprocess: str | None = None

    def token(self) -> str | None:
        if self.token_file is None and TOKEN not in os.environ:
            return None
        try:
            text = Path(self.token_file).expanduser().read_text("utf-8-sig") if self.token_file else os.environ[TOKEN]
        except (OSError, UnicodeError, KeyError) as error:
            raise CemapError(f"Cannot read the token file {self.token_file} as UTF-8 text: {error}") from None
        if len(text.split()) != 1 or not text.isascii():  # an empty secret must not open the service
            raise CemapError(f"{self.token_file or TOKEN} must hold one token, in ASCII and without spaces.")
        return text.strip()


def read_settings(args: Mapping[str, Any]) -> Settings:
    one = {"bundles": [args["bundles"]]} if isinstance(args.get("bundles"), str) else {}
    try:
        return TypeAdapter(Settings).validate_python({**args, **one})
    except ValidationError as error:
        first, bounds = error.errors()[0], {each.name: each.metadata for each in fields(Settings)}
        if bounds.get(key := str(first["loc"][0])):
            wanted = "a whole number from {ge} to {le:,}".format(**bounds[key])
            raise CemapError(f"{key} must be {wanted}, not {first['input']!r:.60}.") from None
        raise CemapError(
            f"In the application's args, {key}: {first['msg']}. The keys are {', '.join(bounds)}."
        ) from None
