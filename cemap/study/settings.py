"""The study file: its tables, and reading it with every mistake named."""

import dataclasses
import difflib
import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from cemap.bounds import bounded
from cemap.errors import CemapError
from cemap.explain.justifier import MIN_BELIEF
from cemap.formats import require_known_version
from cemap.mapping.config import BundleSearchConfig, SearchConfig
from cemap.mapping.ensemble import LayerChoice
from cemap.study.limits import MAX_EXAMPLES
from cemap.study.tracking.settings import Tracking
from cemap.surrogates.fitting.settings import Surrogates

VERSION = 1
DOMAINS = ("buildings", "custom", "gym", "tictactoe")  # the folders in cemap/domains
MAX_BYTES = 2**20
MAX_DEPTH = 8  # no setting lies deeper, so validation refuses whatever is cut off there
CHOICES = ("domain", "head", "layers", "searches", "operations", "topology", "baselines", "precision")  # in any case
CHOICES += ("reads", "targets", "black_box", "white_box", "equations")  # type: ignore[assignment]
OWN_NAMES = (("model", "layers"), ("data", "concepts"))  # a user's names keep theirs


@dataclass(frozen=True)
class Comparison:
    """The paper's experiment: DARTS-CM against the manual mappers, on the dense layers, with balanced sets."""

    concepts: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by main class
    train: int = bounded(750, 2, MAX_EXAMPLES)
    validation: int = bounded(250, 2, MAX_EXAMPLES)
    test: int = bounded(1000, 2, MAX_EXAMPLES)
    together: int = bounded(3, 1, 1000)  # concepts in one Tune trial, which train as one population
    mappers: SearchConfig = field(default_factory=SearchConfig)

    def __post_init__(self) -> None:
        if self.train % 2 or self.validation % 2 or self.test % 2:
            raise ValueError("train, validation and test must be even, so that half of each set has the concept")


@dataclass(frozen=True)
class Bundling:
    """The mappers that explanations use."""

    layers: LayerChoice = "auto"
    min_belief: float = bounded(MIN_BELIEF, 0.5, 1)
    together: int = bounded(8, 1, 1000)
    few_labels: bool = True  # where labels are few, also try prototype and semi-supervised mappers
    mappers: BundleSearchConfig = field(default_factory=BundleSearchConfig)


@dataclass(frozen=True)
class Resources:
    gpu_share: float = bounded(0.25, 0, 1)  # of one GPU, for each trial or extracting actor
    cpus: int | None = bounded(None, 1, 1024)  # for each of them; by default the CPUs are shared out


@dataclass(frozen=True)
class Study:
    """The tables that every domain has. Each narrows `data`, and may add its own."""

    version: int = VERSION
    seed: int = 0
    data: Any = None
    comparison: Comparison = field(default_factory=Comparison)
    bundle: Bundling = field(default_factory=Bundling)
    surrogates: Surrogates = field(default_factory=Surrogates)
    resources: Resources = field(default_factory=Resources)
    tracking: Tracking = field(default_factory=Tracking)


def domain_module(name: str) -> ModuleType:
    return import_module(f"cemap.domains.{name}.study")


def read_study(path: Path) -> Study:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise CemapError(f"{path} is larger than the limit of 1 MiB for a study file.")
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise CemapError(f"Cannot read {path}: {error.strerror}. `cemap init demo` writes a study file.") from None
    except (ValueError, RecursionError) as error:
        raise CemapError(f"{path} is not TOML in UTF-8: {error}") from None
    if not tables:
        raise CemapError(f"{path} has no settings in it. `cemap init demo` writes a study file.")
    require_known_version(path, tables.get("version", 1), VERSION)
    data = tables.get("data")
    domain = str(data.get("domain", DOMAINS[0])).lower() if isinstance(data, dict) else DOMAINS[0]
    if domain not in DOMAINS:
        raise CemapError(f"{path}: data.domain cannot be {domain[:60]}. {did_you_mean(domain, DOMAINS)}")
    schema = domain_module(domain).Study
    try:
        # As JSON, because strict validation then takes arrays for tuples while it still refuses true for 1.
        study = TypeAdapter(schema).validate_json(
            json.dumps(_lower_choices(tables), default=str), strict=True, extra="forbid"
        )
    except ValidationError as error:
        mistakes = [_describe(each, schema) for each in error.errors()[:10]]
        raise CemapError("\n  ".join([f"{path} has mistakes:", *mistakes])) from None
    if study.surrogates.action_influence and domain != "gym":
        raise CemapError(f"{path}: [surrogates.action_influence] learns from play, so it needs a gym study.")
    return study


def did_you_mean(name: str, choices: Sequence[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]}?"
    return f"The choices are: {', '.join(choices)}."


def _lower_choices(value: Any, path: tuple[str, ...] = ()) -> Any:
    if len(path) > MAX_DEPTH:
        return None
    if isinstance(value, dict):
        return {key: _lower_choices(each, (*path, key)) for key, each in value.items()}
    if isinstance(value, list):
        return [_lower_choices(each, (*path, "")) for each in value]
    is_choice = any(key in CHOICES for key in path) and path[:2] not in OWN_NAMES
    return value.lower() if is_choice and isinstance(value, str) else value


def _describe(error: Any, schema: type) -> str:
    # Pydantic adds the name of each type that it tried for a union.
    place = ".".join(str(name) for name in error["loc"] if name != "int" and "[" not in str(name))
    if error["type"] == "unexpected_keyword_argument":
        keys = list(_keys_beside(error["loc"], schema))
        return f"{place} is not a setting. {did_you_mean(error['loc'][-1], keys) if keys else ''}"
    if error["type"] in ("greater_than_equal", "less_than_equal"):
        table, _, key = place.rpartition(".")
        if "ge" in (bounds := _keys_beside(error["loc"], schema).get(key, {})):
            return f"in [{table}], {key} must be from {bounds['ge']:,} to {bounds['le']:,}, not {error['input']}."
    if error["type"] == "missing":
        return f"{place} must be given."
    if error["type"] == "value_error":
        return f"in [{place}], {error['ctx']['error']}." if place else f"{error['ctx']['error']}."
    expected = error["msg"].replace("Input should", "should").replace("an object", "a table")
    return f"{place}: {expected}, not {json.dumps(error['input'], ensure_ascii=False)[:60]}."


def _keys_beside(place: Sequence[Any], schema: type) -> dict[str, Mapping[str, Any]]:
    """The keys of the table that holds this place, each with its field's metadata."""
    table: Any = schema
    for name in place[:-1]:
        table = get_type_hints(table).get(name, table)
        table = next(filter(dataclasses.is_dataclass, get_args(table)), table)  # a table that may be left out
    return {key.name: key.metadata for key in dataclasses.fields(table)} if dataclasses.is_dataclass(table) else {}
