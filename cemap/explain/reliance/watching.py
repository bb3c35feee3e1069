"""The layers that a response and a familiarity are fitted to, and one pass of a network that reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cemap.inputs.recording import runs
from cemap.mapping.panel import Panel
from cemap.networks.inputs import Batch
from cemap.networks.main_network import MainNetwork
from cemap.networks.survey import choose_layers
from cemap.networks.taps import Activations, Tap

WIDEST = 512  # values of one layer


@dataclass(frozen=True)
class Watched:
    layers: tuple[Tap, ...]  # the early one first. Means show a strange image best, and late maxima a strange text
    last_maps: Tap | None  # those of an image's last feature maps

    @property
    def taps(self) -> list[Tap]:
        return [*self.layers, *filter(None, [self.last_maps])]


def watched_layers(network: MainNetwork, batch: Batch) -> Watched:
    candidates = choose_layers(network, batch).candidates
    firsts = [tap for tap in candidates if tap == next(each for each in candidates if each.layer == tap.layer)]
    values = network.run(batch, firsts)[1].values
    taps = [replace(tap, width=WIDEST) if values[tap.name].shape[1] > WIDEST else tap for tap in firsts]
    early, middle, late = (taps[round(share * (len(taps) - 1))] for share in (0, 0.35, 0.7))
    layers = [early, *(replace(tap, mean=bool(tap.grid)) for tap in (early, middle)), late]
    maps = [tap for tap in taps if tap.grid == 1 and tap.axes == "channels_first"]
    return Watched(tuple(dict.fromkeys(layers)), maps[-1] if maps and not maps[-1].width else None)


def read_all(
    network: MainNetwork, panels: Mapping[str, Panel], taps: Sequence[Tap], inputs: Sequence[Any], rows: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray], Activations]:
    """The scores, each panel's probabilities, and the activations of `taps`. Others are held for one batch only."""
    wanted = [*taps, *(tap for panel in panels.values() for tap in panel.taps)]
    scores, readings, kept = [], [], []
    for batch_scores, activations in runs(network, inputs, rows, wanted):
        scores.append(batch_scores)
        readings.append({name: panel.probabilities(activations) for name, panel in panels.items()})
        kept.append({tap.name: activations.values[tap.name] for tap in taps})
    return np.concatenate(scores), _joined(readings), Activations(network.fingerprint, _joined(kept))


def _joined(parts: Sequence[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
