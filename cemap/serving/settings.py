"""The application's `args`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from cemap.errors import CemapError

TOKEN = "CEMAP_TOKEN"


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Settings:
    bundles: Annotated[tuple[str, ...], Field(min_length=1)]  # folders, or MLflow's URIs
    model: str | None = None
    token_file: str | None = None
    samples: bool = False
    queue_length: Annotated[int, Field(ge=1, le=8192)] = 512
    batch_size: Annotated[int, Field(ge=1, le=256)] = 64
    concurrent_batches: Annotated[int, Field(ge=1, le=256)] = 2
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
        first = error.errors()[0]
        raise CemapError(
            f"In the application's args, {first['loc'][0] if first['loc'] else 'a value is wrong'}: {first['msg']}. "
            f"The keys are {', '.join(Settings.__dataclass_fields__)}."
        ) from None
