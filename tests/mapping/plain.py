"""Oracles: a member of a population, written with torch.nn and autograd."""

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from cemap.mapping.examples import MemberExamples
from cemap.mapping.operations import GaussianDropout, build_operation

FLOAT64 = torch.zeros((), dtype=torch.float64)


def examples(members, n, width, seed, like=FLOAT64):
    """Different ones for each member."""
    random = torch.Generator().manual_seed(seed)
    table = torch.randn(members * n, width, generator=random).to(like)
    labels = table[:, 0] * table[:, 1] + 0.3 * torch.randn(members * n, generator=random).to(like) > 0
    return MemberExamples(table, torch.arange(members * n).view(members, n), labels.view(members, n).to(like))


def batch(members, n, width, seed):
    return next(examples(members, n, width, seed).batches(n))


class PlainMember(nn.Module):
    """Has the member's starting weights, and takes its dropout masks from it."""

    def __init__(self, population, member):
        super().__init__()
        self.noise, self.member, self.members = population.noise, member, len(population.noise.seeds)
        self.blueprint, self.step = population.blueprint, None
        chosen = self.blueprint.layers(population.cells[member]) if population.cells else None
        self.slots = nn.ModuleList()
        for index, slot in enumerate(self.blueprint.slots):
            names = slot.operations if chosen is None else [chosen[index].operation] if index in chosen else []
            inputs = self.blueprint.width_of(slot.source)
            self.slots.append(nn.ModuleList(build_operation(name, inputs, slot.width).double() for name in names))
            for name, operation in zip(names, self.slots[index], strict=True):
                for position, primitive in enumerate(operation):
                    if pair := population.parameters.at.get((index, name, position)):
                        primitive.weight.data, primitive.bias.data = (tensor[member].clone() for tensor in pair)
                    if isinstance(primitive, nn.Dropout | GaussianDropout):
                        self._share_masks(primitive, index)

    def _share_masks(self, module, slot):
        kind = "dropout" if isinstance(module, nn.Dropout) else "gaussian_dropout"

        def masked(x):
            like = x[:, None].expand(-1, self.members, -1)
            return x * self.noise.masks(kind, like, self.step, slot)[:, self.member] if self.training else x

        module.forward = masked

    def forward(self, x, step=None, mix=None):
        self.step, values = step, {0: x}
        for slot, operations in zip(self.blueprint.slots, self.slots, strict=True):
            for number, operation in enumerate(operations):
                share = 1 if mix is None or slot.edge is None else mix[slot.edge, number]
                values[slot.target] = values.get(slot.target, 0) + share * operation(values[slot.source])
        return values[slot.target][:, 0]

    def loss(self, batch, step, mix=None, parameters=None):
        arguments = (batch.inputs[self.member], step, mix)
        logits = torch.func.functional_call(self, parameters, arguments) if parameters else self(*arguments)
        return binary_cross_entropy_with_logits(logits, batch.labels[self.member])
