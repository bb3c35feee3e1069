"""Many small networks of one shape, computed as stacked tensors.

A mapper is so small that PyTorch's overhead per call outweighs its arithmetic, so members share each call. Every
member's parameters are one row of `weights`, and the forward pass takes that matrix as an argument: an optimiser
step, a snapshot and DARTS's look-ahead are then each one operation.

At a cell's node a member computes a weighted sum of operations. The weights are a softmax during a search, and
one-hot for a learned cell, so members with different cells still stack.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cemap.mapping.blueprints import Slot
from cemap.mapping.operations import DROPOUT, GAUSSIAN_SPREAD, OPERATIONS, Layer, build_chain, build_layer
from cemap.seeds import derive_seed

Cell = tuple[str, ...]  # an operation for each node
Key = tuple[int, str, str]  # slot, operation, and the tensor's name in the plain module


class Population:
    def __init__(
        self,
        slots: Sequence[Slot],
        inputs: int,
        seeds: Sequence[int],
        device: torch.device,
        cells: Sequence[Cell] | None = None,
    ) -> None:
        """One member for each seed. Without `cells`, every node holds all the operations."""
        self.slots, self.inputs, self.cells = tuple(slots), inputs, cells
        self.operations = [self._candidates(slot) for slot in slots]
        members = [self._initial_tensors(seed) for seed in seeds]
        self.shapes = {key: tensor.shape for key, tensor in members[0].items()}
        rows = [nn.utils.parameters_to_vector(member.values()) for member in members]
        self.weights = torch.stack(rows).detach().to(device).requires_grad_()  # (members, parameters)
        self.statistics = {  # slot -> batch norm's running means and variances, (2, members, width)
            index: torch.tensor([0.0, 1.0], device=device).view(2, 1, 1).repeat(1, len(seeds), slot.width)
            for index, slot in enumerate(slots)
            if "batch_norm" in self.operations[index]
        }
        self.noise = torch.Generator(device).manual_seed(derive_seed("noise", *seeds))
        self.choices = None
        if cells is not None:
            chosen = torch.tensor([[OPERATIONS.index(operation) for operation in cell] for cell in cells])
            self.choices = functional.one_hot(chosen, len(OPERATIONS)).float().to(device)

    def forward(
        self, x: Tensor, weights: Tensor, mix: Tensor | None = None, *, training: bool, track: bool = True
    ) -> Tensor:
        """Logits (members, n) for inputs (members, n, inputs).

        `mix` (members, nodes, operations) weighs the operations, by default as in the members' cells.
        Without `track`, a training pass leaves batch norm's running statistics as they were.
        """
        mix = self.choices if mix is None else mix
        tensors = self._unpack(weights)
        for index, (slot, operations) in enumerate(zip(self.slots, self.operations, strict=True)):
            outputs = [self._apply(index, operation, x, tensors, training, track) for operation in operations]
            if len(outputs) == 1:
                x = outputs[0]
                continue
            assert mix is not None
            assert isinstance(slot.filler, int)
            shares = mix[:, slot.filler]
            if len(operations) < len(OPERATIONS):
                shares = shares[:, [OPERATIONS.index(operation) for operation in operations]]
            x = torch.bmm(shares[:, None], torch.stack(outputs, dim=1).flatten(2)).view_as(x)
        return x[:, :, 0]

    def export(self, member: int) -> tuple[tuple[Layer, ...], nn.Sequential]:
        """One member as a plain network on the CPU."""
        cell = self.cells[member] if self.cells else ()
        layers = tuple(
            Layer(slot.filler if isinstance(slot.filler, str) else cell[slot.filler], slot.width) for slot in self.slots
        )
        chain = build_chain(layers, self.inputs)
        state = chain.state_dict()
        for (index, operation, name), tensor in self._unpack(self.weights.detach()).items():
            if operation == layers[index].operation:
                state[f"{index}.{name}"] = tensor[member]
        for index, statistics in self.statistics.items():
            if layers[index].operation == "batch_norm":
                state[f"{index}.running_mean"], state[f"{index}.running_var"] = statistics[:, member]
        chain.load_state_dict(state)
        return layers, chain.eval()

    def _candidates(self, slot: Slot) -> tuple[str, ...]:
        if isinstance(slot.filler, str):
            return (slot.filler,)
        if self.cells is None:
            return OPERATIONS
        used = {cell[slot.filler] for cell in self.cells}
        return tuple(operation for operation in OPERATIONS if operation in used)

    def _initial_tensors(self, seed: int) -> dict[Key, Tensor]:
        tensors: dict[Key, Tensor] = {}
        inputs = self.inputs
        with torch.random.fork_rng(devices=[]):
            for index, slot in enumerate(self.slots):
                for operation in self.operations[index]:
                    torch.default_generator.manual_seed(derive_seed(seed, index, operation))
                    layer = build_layer(operation, inputs, slot.width)
                    tensors |= {(index, operation, name): tensor for name, tensor in layer.named_parameters()}
                inputs = slot.width
        return tensors

    def _unpack(self, weights: Tensor) -> dict[Key, Tensor]:
        pieces = weights.split([shape.numel() for shape in self.shapes.values()], dim=1)
        return {key: piece.view(-1, *shape) for (key, shape), piece in zip(self.shapes.items(), pieces, strict=True)}

    def _apply(
        self, index: int, operation: str, x: Tensor, tensors: dict[Key, Tensor], training: bool, track: bool
    ) -> Tensor:
        match operation:
            case "relu":
                return x.relu()
            case "leaky_relu":
                return functional.leaky_relu(x)
            case "dropout" if training:
                return x * torch.empty_like(x).uniform_(generator=self.noise).ge_(DROPOUT).div_(1 - DROPOUT)
            case "gaussian_dropout" if training:
                return x * torch.empty_like(x).normal_(1, GAUSSIAN_SPREAD, generator=self.noise)
            case "skip" | "dropout" | "gaussian_dropout":
                return x
        weight, bias = tensors[index, operation, "weight"], tensors[index, operation, "bias"]
        if operation == "dense":
            return torch.baddbmm(bias[:, None], x, weight.mT)
        if operation == "layer_norm":
            return torch.addcmul(bias[:, None], functional.layer_norm(x, x.shape[2:]), weight[:, None])
        # Side by side, the members' features are the channels of one ordinary batch norm.
        members, n, width = x.shape
        mean, variance = self.statistics[index].flatten(1) if track or not training else (None, None)
        channels = x.transpose(0, 1).reshape(n, members * width)
        normalised = functional.batch_norm(channels, mean, variance, weight.flatten(), bias.flatten(), training)
        return normalised.view(n, members, width).transpose(0, 1)
