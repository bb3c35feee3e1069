"""What a population asks of one pass. `StackedPass` answers on any device, and `FusedPass` more quickly on a CPU."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from cemap.mapping.engine.noise import MaskNumber
from cemap.mapping.engine.parameters import Parameters


@dataclass(frozen=True)
class Request:
    inputs: Tensor  # (members, n, width)
    mix: Tensor  # (members, edges, operations)
    parameters: Parameters
    labels: Tensor | None = None  # (members, n). With them and a `step` the pass trains; without, it evaluates
    step: MaskNumber | None = None
    tracks: bool = False  # whether batch norm's statistics are updated
    gradients: Parameters | None = None  # to be filled
    wants_mix: bool = False


Pass = Callable[[Request], tuple[Tensor, Tensor | None]]  # the logits (members, n), and the gradient in the mix
