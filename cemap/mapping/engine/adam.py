"""Adam on a tensor with a row for each member, from which members can be dropped."""

import torch
from torch import Tensor

EPSILON = 1e-8


class Adam:
    def __init__(self, like: Tensor, rate: float, betas: tuple[float, float] = (0.9, 0.999)) -> None:
        self.rate, self.betas = rate, betas
        self.means, self.squares = torch.zeros_like(like), torch.zeros_like(like)
        self.steps = torch.zeros((), device=like.device)

    def step(self, values: Tensor, gradient: Tensor) -> None:
        self.steps.add_(1)
        if not hasattr(torch, "_fused_adam_"):  # it is private, so a later torch may drop it
            self._plain_step(values, gradient)
            return
        # The kernel behind torch.optim.Adam(fused=True), without its seconds of imports and its checks at every step.
        torch._fused_adam_(
            [values],
            [gradient.contiguous()],
            [self.means],
            [self.squares],
            [],
            [self.steps],
            lr=self.rate,
            beta1=self.betas[0],
            beta2=self.betas[1],
            weight_decay=0,
            eps=EPSILON,
            amsgrad=False,
            maximize=False,
        )

    def _plain_step(self, values: Tensor, gradient: Tensor) -> None:
        (first, second), steps = self.betas, self.steps.to(values.dtype)
        self.means.lerp_(gradient, 1 - first)
        self.squares.lerp_(gradient.square(), 1 - second)
        spreads = (self.squares / (1 - second**steps)).sqrt_().add_(EPSILON)
        values.addcdiv_(self.means, spreads.mul_(1 - first**steps), value=-self.rate)

    def keep(self, rows: list[int]) -> None:
        self.means, self.squares = self.means[rows], self.squares[rows]
