"""The candidates for a bundle's mappers, or for one of its controls, from examples that may lack labels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch

from cemap.mapping.choice import MOST_UNITS, UNITS, Choice, choose
from cemap.mapping.config import SearchConfig
from cemap.mapping.design import Candidate, design_mappers
from cemap.mapping.few.candidates import few_label_candidates
from cemap.mapping.few.constraint import Constraint
from cemap.mapping.few.scarcity import UNLABELLED
from cemap.mapping.mapper import Control
from cemap.mapping.tasks import Split, Splits
from cemap.mapping.training import Curves
from cemap.networks.survey import Layers
from cemap.networks.taps import OUTPUT, Tap

Role = Literal["bundle"] | Control
LayerChoice = Literal["auto", "all", "dense"]
MEMORY = 2**30  # bytes of activations that one set of mappers is designed from
OPTIMISM = 4.0  # log-likelihood that a searched mapper gains by being stopped, calibrated and chosen on validation


@dataclass(frozen=True)
class View:
    """What one set of mappers may read."""

    taps: tuple[Tap, ...]
    choose: bool = False  # among the taps, for each concept; else each mapper reads them all
    untrained: bool = False


def views(layers: Layers, choice: LayerChoice = "auto") -> dict[Role, View]:
    own = View(layers.head if choice == "dense" else layers.candidates, choice == "auto")
    return {
        "bundle": own,
        "literal": View(layers.head),
        "output_only": View((OUTPUT,)),
        "untrained": replace(own, untrained=True),
    }


def within_memory(labelled: Mapping[str, np.ndarray], width: int, few: bool) -> dict[str, np.ndarray]:
    """The rows of each part to use, given which have any label. With `few`, some that have none fill up training."""
    room = max(1000, MEMORY // (4 * width))
    shares = {"train": room * 6 // 10, "validation": room * 2 // 10, "test": room * 2 // 10}
    rows = {}
    for part, known in labelled.items():
        order = np.random.default_rng(0).permutation(len(known))
        wanted = known.sum() + UNLABELLED * (few and part == "train")
        rows[part] = np.sort(order[np.argsort(~known[order], kind="stable")][: min(wanted, shares[part])])
    return rows


def design_ensemble(
    splits: Splits,
    view: View,
    protocol: SearchConfig,
    seed: int,
    device: torch.device,
    on_step: Callable[[], None] = lambda: None,
    *,
    few: bool = False,
    constraint: Constraint | None = None,
) -> list[Candidate]:
    """Labels are floats, and NaN where there is none. `on_step` is called `protocol.steps` times.

    `few` adds prototype mappers, and with a `constraint` semi-supervised ones.
    """
    candidates = _searched(splits, view, protocol, seed, device, on_step, optional=few)
    if few:
        sizes = {concept: (~np.isnan(labels)).sum() for concept, labels in splits.validation.labels.items()}
        candidates = [replace(each, optimism=OPTIMISM / sizes[each.mapper.card.concept]) for each in candidates]
        candidates += few_label_candidates(splits, view.taps, constraint, seed, choose=view.choose)
    order = list(splits.train.labels)
    return sorted(candidates, key=lambda candidate: order.index(candidate.mapper.card.concept))


def _searched(
    splits: Splits,
    view: View,
    protocol: SearchConfig,
    seed: int,
    device: torch.device,
    on_step: Callable[[], None],
    optional: bool,
) -> list[Candidate]:
    populations: dict[tuple[int, ...], list[Splits]] = {}  # the members of one need equal numbers of examples
    choices: dict[str, Choice] = {}
    for labelled in _fully_labelled(splits, view.taps):
        parts: list[Split] = list(vars(labelled).values())
        sizes = tuple(len(part.activations) for part in parts)
        if optional and min(sizes[:2]) < 2:
            continue
        problems = [labelled]
        if view.choose:
            choices |= (own := choose(labelled, view.taps))
            width = min(MOST_UNITS, sum(values.shape[1] for values in labelled.train.activations.values.values()))
            problems = [Splits(*(choice.narrowed(part, width) for part in parts)) for choice in own.values()]
        populations.setdefault(sizes, []).extend(problems)
    candidates = []
    for number, problems in enumerate(populations.values(), 1):
        taps, step = (UNITS,) if view.choose else view.taps, on_step if number == len(populations) else lambda: None
        candidates += design_mappers(problems, taps, protocol, seed, device, calibrated=True, on_step=step)
    if view.choose:
        candidates = [replace(c, mapper=choices[c.mapper.card.concept].widened(c.mapper)) for c in candidates]
        candidates += [Candidate(choice.lasso, Curves(), None) for choice in choices.values()]
    for _ in range(0 if populations else protocol.steps):
        on_step()
    return candidates


def _fully_labelled(splits: Splits, taps: Sequence[Tap]) -> Iterator[Splits]:
    """The concepts that are labelled on the same examples, with those examples."""
    parts: list[Split] = list(vars(splits).values())
    groups: dict[bytes, list[str]] = {}
    for concept in splits.train.labels:
        groups.setdefault(b"".join(np.isnan(part.labels[concept]).tobytes() for part in parts), []).append(concept)

    def kept(part: Split, concepts: Sequence[str]) -> Split:
        known = ~np.isnan(part.labels[concepts[0]])
        rows = slice(None) if known.all() else known
        return Split(part.activations.take(rows, taps), {name: part.labels[name][rows] == 1 for name in concepts})

    for concepts in groups.values():
        yield Splits(*(kept(part, concepts) for part in parts))
