"""A pass through a population with torch's own kernels, on any device: forwards, and then, if wanted, backwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from cemap.mapping.blueprints import Blueprint, Slot
from cemap.mapping.engine import kernels
from cemap.mapping.engine.kernels import Back
from cemap.mapping.engine.mixing import FACTORS, folding, terms_of
from cemap.mapping.engine.noise import MaskNumber, Noise
from cemap.mapping.engine.parameters import Parameters, Site
from cemap.mapping.engine.passes import Request


@dataclass(frozen=True)
class UsedSlot:
    """A slot with the terms that some member uses there."""

    index: int
    slot: Slot
    terms: tuple[str, ...]
    rows: tuple[int, ...]  # of each term in the table of shares; empty where the slot holds one fixed operation


class StackedPass:
    def __init__(
        self,
        blueprint: Blueprint,
        in_use: Sequence[Sequence[str]],
        parameters: Parameters,
        statistics: Mapping[Site, Tensor],
        noise: Noise,
    ) -> None:
        operations = blueprint.space.operations if blueprint.space else ()
        self._statistics, self._noise, self._folding = statistics, noise, folding(operations).to(parameters.matrix)
        self._slots, every_term = list[UsedSlot](), terms_of(operations)
        for index, (slot, used) in enumerate(zip(blueprint.slots, in_use, strict=True)):
            if slot.edge is None:
                self._slots.append(UsedSlot(index, slot, tuple(used), ()))
            elif terms := terms_of(used):
                rows = tuple(slot.edge * len(every_term) + every_term.index(term) for term in terms)
                self._slots.append(UsedSlot(index, slot, terms, rows))

    def __call__(self, request: Request) -> tuple[Tensor, Tensor | None]:
        mix, labels = request.mix, request.labels
        shares = (mix @ self._folding).flatten(1).T[:, :, None].contiguous().unbind() if mix.numel() else ()
        of_shares = mix.new_zeros(len(shares), len(mix)) if request.wants_mix else None
        statistics = self._statistics if request.tracks or labels is None else {}
        sweep = Sweep(request.parameters, shares, self._noise, request.step, statistics, request.gradients, of_shares)
        logits = sweep.forward(self._slots, request.inputs)
        if labels is not None:
            sweep.backward(logits.sigmoid().sub_(labels).div_(labels.shape[1]))
        return logits, None if of_shares is None else of_shares.T.unflatten(1, (mix.shape[1], -1)) @ self._folding.T


@dataclass
class Sweep:
    parameters: Parameters
    shares: Sequence[Tensor]  # (members, 1) for each edge and term
    noise: Noise
    step: MaskNumber | None  # numbers the dropout masks; None evaluates
    statistics: Mapping[Site, Tensor]  # batch norm's; leave them out to train without updating them
    gradients: Parameters | None = None
    share_gradients: Tensor | None = None  # (edges × terms, members), added to
    _tape: list[tuple[Slot, Back]] = field(default_factory=list)

    def forward(self, slots: Sequence[UsedSlot], x: Tensor) -> Tensor:
        """Logits (members, n) for inputs (members, n, width)."""
        values = {0: x.transpose(0, 1)}
        for used in slots:
            x = values[used.slot.source]
            x, back = self._mixed(used, x) if used.rows else self._operation(used, used.terms[0], x)
            if self.step is not None:
                self._tape.append((used.slot, back))
            _accumulate(values, used.slot.target, x)
        return x[:, :, 0].T

    def backward(self, gradient: Tensor) -> None:
        """From the gradient of the logits."""
        gradients = {self._tape[-1][0].target: gradient.T[:, :, None]}
        for slot, back in reversed(self._tape):
            if slot.source or self.gradients:
                _accumulate(gradients, slot.source, back(gradients[slot.target]))

    def _operation(self, used: UsedSlot, operation: str, x: Tensor) -> tuple[Tensor, Back]:
        if "+" not in operation:
            return self._primitive(operation, (used.index, operation, 0), x, first=not used.slot.source)
        backs = []
        for position, name in enumerate(operation.split("+")):
            x, back = self._primitive(name, (used.index, operation, position), x, first=not used.slot.source + position)
            backs.append(back)

        def through(gradient: Tensor) -> Tensor:
            for back in reversed(backs):
                gradient = back(gradient)
            return gradient

        return x, through

    def _primitive(self, name: str, site: Site, x: Tensor, *, first: bool) -> tuple[Tensor, Back]:
        match name:
            case "relu":
                return kernels.relu(x)
            case "leaky_relu":
                return kernels.leaky_relu(x)
            case "dropout" | "gaussian_dropout" if self.step is not None:
                return kernels.scale(x, self.noise.masks(name, x, self.step, site[0]))
            case "skip" | "dropout" | "gaussian_dropout":
                return kernels.skip(x)
        parameters, into = self.parameters.at[site], self.gradients.at[site] if self.gradients else None
        if name == "dense":
            return kernels.dense(x, parameters, into, first=first)
        if name == "layer_norm":
            return kernels.layer_norm(x, parameters, into)
        assert name == "batch_norm", name
        return kernels.batch_norm(x, parameters, into, self.statistics.get(site), training=self.step is not None)

    def _mixed(self, used: UsedSlot, x: Tensor) -> tuple[Tensor, Back]:
        x = x.contiguous()
        factors, others = [], []
        for term, row in zip(used.terms, used.rows, strict=True):
            if term in FACTORS:
                factors.append((row, self._factor(term, used.index, x)))
            else:
                others.append((row, *self._operation(used, term, x)))
        total = None
        for row, factor in reversed(factors):  # skip last: adding it to a full tensor is the faster kernel
            total = _add_product(total, self.shares[row], factor)
        y = None if total is None else x * total
        for row, output, _ in others:
            y = output * self.shares[row] if y is None else y.addcmul_(output, self.shares[row])

        def back(gradient: Tensor) -> Tensor:
            gradient = gradient.contiguous()
            if self.share_gradients is not None:
                scaled = gradient * x
                products = [scaled if factor is None else scaled * factor for _, factor in factors]
                products += [gradient * output for _, output, _ in others]
                sums = torch.stack([product.sum(0) for product in products]).sum(2)
                # A search uses every term, and those of one edge are consecutive rows.
                self.share_gradients[used.rows[0] : used.rows[-1] + 1] += sums
            result = None if total is None else gradient * total
            for row, _, through in others:
                part = through(gradient * self.shares[row])
                result = part if result is None else result.add_(part)
            assert result is not None
            return result

        assert y is not None
        return y, back

    def _factor(self, term: str, slot: int, x: Tensor) -> Tensor | None:
        """None stands for 1."""
        if term == "relu":
            return x.sign().relu_()
        return None if term == "skip" or self.step is None else self.noise.masks(term, x, self.step, slot)


def _add_product(total: Tensor | None, share: Tensor, factor: Tensor | None) -> Tensor:
    if total is None:
        return share if factor is None else factor * share
    if total.dim() == 2:  # so far, only a share
        return total + share if factor is None else (factor * share).add_(total)
    return total.add_(share) if factor is None else total.addcmul_(factor, share)


def _accumulate(sums: dict[int, Tensor], key: int, value: Tensor) -> None:
    sums[key] = sums[key] + value if key in sums else value
