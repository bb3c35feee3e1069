"""A trained surrogate, and its stored form: JSON, with the arrays apart in a safetensors file."""

from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from cemap.surrogates.models.features import Features
from cemap.surrogates.models.graph import CausalGraph
from cemap.surrogates.models.influence import Equation, Influence
from cemap.surrogates.models.plain import Dense, Tree
from cemap.surrogates.models.soft_tree import SoftTree


@dataclass(frozen=True)
class Surrogate:
    features: Features
    unit: int | None  # the one output whose no and yes are its classes; else it has a class for each output
    model: SoftTree | Tree | Dense | Influence
    figures: dict[str, Any]  # about its training


# These names, and those of the types' fields, are the stored format.
TYPES: dict[str, type] = {
    "surrogate": Surrogate,
    "features": Features,
    "soft_tree": SoftTree,
    "tree": Tree,
    "dense": Dense,
    "influence": Influence,
    "graph": CausalGraph,
    "equation": Equation,
}


def write_surrogate(path: Path, surrogate: Surrogate) -> dict[str, Any]:
    """Writes the arrays, and returns the JSON."""
    arrays: dict[str, np.ndarray] = {}

    def packed(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
            return {"type": "array", "name": name}
        if is_dataclass(value):
            kind = next(name for name, model_type in TYPES.items() if model_type is type(value))
            return {"type": kind, **{field.name: packed(getattr(value, field.name)) for field in fields(value)}}
        return list(map(packed, value)) if isinstance(value, tuple) else value

    card = packed(surrogate)
    path.write_bytes(save(arrays))
    return card


def read_surrogate(path: Path, card: dict[str, Any]) -> Surrogate:
    arrays = load_file(path)

    def unpacked(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(unpacked, value))
        if not isinstance(value, dict) or "type" not in value:
            return value
        if value["type"] == "array":
            return arrays[value["name"]]
        kind = TYPES[value["type"]]
        return kind(**{field.name: unpacked(value[field.name]) for field in fields(kind)})

    return unpacked(card)
