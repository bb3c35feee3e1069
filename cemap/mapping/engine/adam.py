"""Adam on a tensor with a row for each member, from which members can be dropped."""

import torch
from torch import Tensor


class Adam:
    def __init__(self, like: Tensor, rate: float, betas: tuple[float, float] = (0.9, 0.999)) -> None:
        self.rate, self.betas = rate, betas
        self.means, self.squares = torch.zeros_like(like), torch.zeros_like(like)
        self.steps = torch.zeros((), device=like.device)

    def step(self, values: Tensor, gradient: Tensor) -> None:
        # The kernel behind torch.optim.Adam(fused=True), without its seconds of imports and its checks at every step.
        torch._fused_adam_(
            [values],
            [gradient.contiguous()],
            [self.means],
            [self.squares],
            [],
            [self.steps.add_(1)],
            lr=self.rate,
            beta1=self.betas[0],
            beta2=self.betas[1],
            weight_decay=0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def keep(self, rows: list[int]) -> None:
        self.means, self.squares = self.means[rows], self.squares[rows]
