"""The tables of a `custom` study. Paths are relative to the study file."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Data:
    domain: Literal["custom"]
    inputs: str
    labels: str  # a table, a sheet of checks, or a TOML file of concepts for a model to label
    ontology: str | None = None
    columns: tuple[str, ...] = ()  # of inputs in a CSV, Parquet or .npz file
    concepts: dict[str, str | dict[str, str]] = field(default_factory=dict)
    learn_rules: bool | None = None
    given: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Model:
    factory: str
    outputs: tuple[str, ...] | str | dict[str, tuple[float, float]] | None = None
    weights: str | None = None
    layers: tuple[str, ...] | str | None = None
    task: str | None = None
    scores: str | None = None
    preprocess: dict[str, Any] | str = field(default_factory=dict)
