"""What may be asked about one input, and which output that makes the explanation about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.explain.explanation import Output
from cemap.networks.outputs import Outputs

METHODS = ("ontology", "soft_tree", "grey_box", "action_influence")
Unit = str | int  # an output's class, or its number from 0


@dataclass(frozen=True, kw_only=True)
class Options:
    output: Unit | None = None
    why_not: Unit | None = None
    legal: str | Sequence[Unit] | None = None
    method: str | None = None  # by default, the first that the bundle has
    heat_maps: bool = False
    truth: Mapping[str, Any] | None = None  # an agent's true state
    explored: Unit | None = None  # the action that an agent took at random

    def __post_init__(self) -> None:
        if self.method is not None and str(self.method).lower() not in METHODS:
            raise CemapError(f"method must be {' or '.join(METHODS)}, not {self.method}.")


PLAIN = Options()


def unit(outputs: Outputs, name: Unit, option: str) -> int:
    if name in outputs.concepts:
        return outputs.concepts.index(name)
    text = str(name).strip().lower()
    alike = [number for number, concept in enumerate(outputs.concepts) if text in (concept.lower(), str(number))]
    if len(alike) != 1:
        raise CemapError(f"{option} names {name}, which is not one of the outputs: {', '.join(outputs.concepts)}.")
    return alike[0]


def legal_units(outputs: Outputs, legal: str | Sequence[Unit] | None) -> list[int]:
    """`legal` lists names or numbers, perhaps in one string with commas, or is a mask with an entry for each action."""
    if legal is None:
        return list(range(len(outputs.concepts)))
    if not outputs.exclusive:
        raise CemapError("legal applies only to a network that chooses one action or class.")
    given = legal.split(",") if isinstance(legal, str) else legal.tolist() if hasattr(legal, "tolist") else list(legal)
    if _is_mask(given, len(outputs.concepts)):
        given = [number for number, each in enumerate(given) if str(each).strip() not in ("0", "0.0", "False")]
    if not given:
        raise CemapError("legal is empty. List at least one action, or leave it out.")
    return sorted({unit(outputs, name, "legal") for name in given})


def _is_mask(given: Sequence[Any], size: int) -> bool:
    """Gymnasium's masks are of 0 and 1. With two actions, [0, 1] and [1, 0] are both actions' numbers."""
    texts = [str(each).strip() for each in given]
    repeats = len(set(texts)) < len(texts)
    return len(texts) == size and set(texts) <= {"True", "False", *("0", "1", "0.0", "1.0") * repeats}


def ranked(outputs: Outputs, scores: np.ndarray, options: Options) -> list[int]:
    """The legal units, the highest-scoring first."""
    return sorted(legal_units(outputs, options.legal), key=lambda number: -scores[number])


def decide(outputs: Outputs, scores: np.ndarray, options: Options = PLAIN) -> Output:
    best = ranked(outputs, scores, options)[0]
    number = best if options.output is None else unit(outputs, options.output, "output")
    holds = number == best if outputs.exclusive else bool(scores[number] > 0.5)
    return Output(outputs.concepts[number], holds, float(scores[number]))
