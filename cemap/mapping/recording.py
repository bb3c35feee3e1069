"""Which labelled inputs mappers are made from, and their activations, read once and within a bound on memory."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cemap.mapping.few.scarcity import UNLABELLED
from cemap.networks.inputs import Batch
from cemap.networks.main_network import MainNetwork
from cemap.networks.survey import local_taps
from cemap.networks.taps import OUTPUT, Activations, Tap

MEMORY = 2**30  # bytes of pooled activations, and as many again of unpooled ones
FEWEST_ROWS = 1000  # that are used, whatever memory they take
SHARES = {"train": 0.6, "validation": 0.2, "test": 0.2}  # of that memory
PROBED = 8  # inputs, from which the size of the activations is told

Batches = Callable[[np.ndarray], Iterable[Batch]]  # of some rows of the inputs
Stored = Callable[
    [MainNetwork, np.ndarray], Mapping[str, np.ndarray]
]  # whichever taps were read earlier, for some rows


@dataclass(frozen=True)
class Part:
    """The inputs for training, validation or test."""

    batches: Batches
    rows: np.ndarray
    labels: Mapping[str, np.ndarray]  # concept -> floats in the order of `rows`, NaN where unlabelled
    stored: Stored | None = None

    def used(self, room: int, unlabelled: bool) -> np.ndarray:
        """At most `room` indices into `rows`. Some `unlabelled` rows may fill up the labelled ones."""
        known = ~np.isnan(list(self.labels.values())).all(axis=0)
        order = np.random.default_rng(0).permutation(len(known))
        wanted = min(known.sum() + UNLABELLED * unlabelled, room)
        return np.sort(order[np.argsort(~known[order], kind="stable")][:wanted])

    def read(self, network: MainNetwork, taps: Sequence[Tap], used: np.ndarray) -> Activations:
        values = dict(self.stored(network, self.rows[used])) if self.stored else {}
        if missing := [tap for tap in (*taps, OUTPUT) if tap.name not in values]:
            values |= network.run_all(self.batches(self.rows[used]), missing)[1].values
        return Activations(network.fingerprint, values)


@dataclass(frozen=True)
class Plan:
    local: tuple[Tap, ...]
    room: int  # for rows of all the parts together

    @classmethod
    def of(
        cls, network: MainNetwork, batches: Batches, train: np.ndarray, pooled: Sequence[Tap], offered: Sequence[Tap]
    ) -> "Plan":
        """`pooled` are all the taps that are read, and `offered` those whose layers local mappers may have."""
        (probe,) = batches(train[np.linspace(0, len(train) - 1, PROBED).astype(int)])
        local = local_taps(network, probe, offered)
        values = network.run(probe, (*pooled, *local))[1].values
        sizes = (sum(row.nbytes for tap in taps for row in values[tap.name]) for taps in (pooled, local))
        return cls(local, max(FEWEST_ROWS, MEMORY * PROBED // max(sizes)))


class Recording:
    """Lets the pass that finds a network's answers serve its mappers too. As a `Stored`, it gives each row once."""

    def __init__(
        self, network: MainNetwork, batches: Batches, pooled: Sequence[Tap], parts: Mapping[str, np.ndarray]
    ) -> None:
        plan = Plan.of(network, batches, parts["train"], pooled, pooled)
        self._network, self._batches, self._taps = network, batches, (*pooled, *plan.local, OUTPUT)
        self._worth_keeping = np.concatenate([parts["train"], parts["validation"]])
        self._room = plan.room * (1 - SHARES["test"])
        self._kept: dict[int, dict[str, Any]] = {}

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Where not all the rows fit in memory, none is kept, since mappers would use others."""
        kept = np.isin(rows, self._worth_keeping)
        kept &= kept.sum() <= self._room
        scores = np.empty((len(rows), len(self._network.outputs.concepts)), np.float32)
        if kept.any():
            scores[kept] = self._keep(rows[kept])
        if not kept.all():
            scores[~kept] = self._network.run_all(self._batches(rows[~kept]))[0]
        return scores

    def __call__(self, network: MainNetwork, rows: np.ndarray) -> dict[str, np.ndarray]:
        if network is not self._network or not self._kept.keys() & set(rows.tolist()):
            return {}
        if missing := [row for row in rows.tolist() if row not in self._kept]:
            self._keep(np.array(missing))
        found = [self._kept.pop(row) for row in rows.tolist()]
        return {name: np.concatenate([each.pop(name) for each in found]) for name in list(found[0])}

    def _keep(self, rows: np.ndarray) -> np.ndarray:
        scores, remaining = [], iter(rows.tolist())
        for batch in self._batches(rows):
            batch_scores, activations = self._network.run(batch, self._taps)
            scores.append(batch_scores)
            self._kept |= {
                next(remaining): dict(activations.take(slice(n, n + 1)).values) for n in range(len(activations))
            }
        return np.concatenate(scores)
