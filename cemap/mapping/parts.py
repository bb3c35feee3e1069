"""Which labelled inputs mappers are made from, and their activations, read once and within a bound on memory."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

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
# Whichever taps were read earlier, for some rows.
Stored = Callable[[MainNetwork, np.ndarray], Mapping[str, np.ndarray]]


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

    def rows(self, part: str) -> int:
        return int(self.room * SHARES[part])
