"""What each channel of a layer passes on: its strongest response, or its mean where the network averages the layer.

A shift is added at every position. Taken from the strongest responses, it would overshoot in a ResNet by up to the
number of positions, and change outputs that the concept itself would not.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cemap.networks.inputs import Batch, count, take
from cemap.networks.main_network import MainNetwork
from cemap.networks.taps import Tap, hooked, main_tensor, with_tensor

TOLERANCE = 0.05  # of the logits' spread


def responses_of(network: MainNetwork, tap: Tap, batches: Iterator[Batch]) -> np.ndarray:
    """(inputs, channels). Means come centred, since they are not to be held above zero position by position."""
    first = next(batches)
    if not (tap.grid and count(first) > 1 and _is_averaged(network, tap, first)):
        return network.run_all(chain([first], batches), [tap])[1].values[tap.name]
    means, seen = [], list[Tensor]()
    for batch in chain([first], batches):
        twice = take(batch, [0, 0]) if count(batch) == 1 else batch  # some models fail on one input
        _logits(network, tap, twice, seen.append)
        means.append(_mean(seen[-1]).flatten(1).float().cpu()[: count(batch)])
        seen.clear()
    return (torch.cat(means) - torch.cat(means).mean(dim=0)).numpy()


def _is_averaged(network: MainNetwork, tap: Tap, batch: Batch) -> bool:
    """Whether the output stays as it is when every position is given the mean of them all."""
    own = _logits(network, tap, batch, lambda maps: None)
    levelled = _logits(network, tap, batch, lambda maps: maps.copy_(_mean(maps)))
    return bool((levelled - own).abs().mean() < TOLERANCE * (own - own.mean(dim=0)).abs().mean())


def _mean(maps: Tensor) -> Tensor:
    return maps.mean(tuple(range(2, maps.ndim)), keepdim=True)


def _logits(network: MainNetwork, tap: Tap, batch: Batch, visit: Callable[[Tensor], Any]) -> Tensor:
    def hook(output: Any) -> Any:
        tensor = main_tensor(output).clone()  # type: ignore[union-attr]
        visit(tap.channels_first(tensor))
        return with_tensor(output, tensor)

    with network.running(), torch.no_grad(), hooked(network.module, [(tap.layer, hook)]):
        return network.logits(network.tensors(batch))
