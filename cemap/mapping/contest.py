"""What every method of making mappers is given, and the protocol that they all follow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
import torch

from cemap.mapping.choice import Choice, choose
from cemap.mapping.config import BundleSearchConfig
from cemap.mapping.design import Candidate, leaders
from cemap.mapping.few.constraint import Constraint
from cemap.mapping.tasks import Split, Splits
from cemap.networks.taps import ADDED, Tap

OPTIMISM = 4.0  # log-likelihood that a mapper gains by being stopped, calibrated and chosen on validation
# A mapper is out of reach if it loses this little log-likelihood on validation, where calibration alone loses 2.
UNBEATABLE = 4.0
FEWEST_OF_EACH = 10  # validation examples with the concept and without it, for that to mean anything


@dataclass(frozen=True)
class View:
    """What one set of mappers may read."""

    taps: tuple[Tap, ...]
    choose: bool = False  # among the taps, for each concept; else each mapper reads them all
    untrained: bool = False
    local: tuple[Tap, ...] = field(default=(), metadata=ADDED)  # unpooled, for local mappers


@dataclass(frozen=True)
class Contest:
    """For the mappers of a bundle, or of one of its controls. Labels are floats, and NaN where there is none."""

    splits: Splits
    view: View
    config: BundleSearchConfig
    seed: int
    device: torch.device
    few: bool = False  # whether labels are few
    constraint: Constraint | None = None  # on the concepts of unlabelled inputs
    on_step: Callable[[], object] = lambda: None

    @cached_property
    def mirrors(self) -> dict[str, str]:
        """Each concept whose labels are the exact opposite of an earlier one's, with that one."""
        found, opposites = {}, dict[bytes, str]()
        for concept in self.splits.train.labels:
            labels = np.concatenate([part.labels[concept] for part in self.splits.parts])
            holds, fails = (labels == 1).tobytes(), (labels == 0).tobytes()
            if holds + fails in opposites:
                found[concept] = opposites[holds + fails]
            else:
                opposites.setdefault(fails + holds, concept)
        return found

    @cached_property
    def choices(self) -> dict[str, Choice]:
        """Each concept's layers and units, if the view leaves a choice."""
        concepts = self.undecided([]) if self.view.choose else []
        groups = (choose(group, self.view.taps, self.device) for group in self.fully_labelled(concepts))
        return {concept: choice for group in groups for concept, choice in group.items()}

    def undecided(self, rivals: Sequence[Candidate]) -> list[str]:
        """The concepts that are worth another candidate."""
        best = leaders(rivals) if self.config.race else {}
        concepts = (concept for concept in self.splits.train.labels if concept not in self.mirrors)
        return [concept for concept in concepts if not (concept in best and self._is_unbeatable(best[concept]))]

    def bars(self, rivals: Sequence[Candidate]) -> dict[str, float]:
        """In a race, the expected loss that a concept's next candidate must beat to be kept."""
        return {name: each.expected_loss for name, each in leaders(rivals).items()} if self.config.race else {}

    def validated(self, concept: str) -> int:
        """How many validation examples are labelled with it."""
        return int((~np.isnan(self.splits.validation.labels[concept])).sum())

    def optimism(self, concept: str) -> float:
        """Of a mapper that is chosen on validation. It matters only beside the cross-validated few-label mappers."""
        return OPTIMISM / max(1, self.validated(concept)) if self.few else 0.0

    def fully_labelled(self, concepts: Sequence[str]) -> Iterator[Splits]:
        """The concepts that are labelled on the same examples, with those examples. Labels become booleans."""
        groups: dict[bytes, list[str]] = {}
        for concept in concepts:
            gaps = b"".join(np.isnan(part.labels[concept]).tobytes() for part in self.splits.parts)
            groups.setdefault(gaps, []).append(concept)
        for group in groups.values():
            splits = Splits(*(self._labelled(part, group) for part in self.splits.parts))
            if not self.few or min(len(splits.train.activations), len(splits.validation.activations)) >= 2:
                yield splits

    def _labelled(self, part: Split, concepts: Sequence[str]) -> Split:
        known = ~np.isnan(part.labels[concepts[0]])
        rows = slice(None) if known.all() else known
        labels = {name: part.labels[name][rows] == 1 for name in concepts}
        return Split(part.activations.take(rows, self.view.taps), labels)

    def _is_unbeatable(self, leader: Candidate) -> bool:
        counts = [(self.splits.validation.labels[leader.concept] == value).sum() for value in (0, 1)]
        is_sure = leader.out_of_fold is not None or min(counts) >= FEWEST_OF_EACH
        return bool(is_sure and (leader.expected_loss - self.optimism(leader.concept)) * sum(counts) < UNBEATABLE)


class Method(Protocol):
    def __call__(self, contest: Contest, rivals: list[Candidate]) -> list[Candidate]:
        """The candidates of the earlier methods, with this one's added."""
