"""A population's passes on a CPU, each as one call of fused.c.

The stacked pass makes thousands of calls of torch for one step of a search, and each goes through all the members'
values. This one keeps a member's values in the cache, reuses one workspace, and skips the operations that a member's
cell lacks.
"""

import ctypes
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate

import torch
from torch import Tensor

from cemap.mapping.blueprints import Blueprint
from cemap.mapping.engine import compiler
from cemap.mapping.engine.kernels import EPSILON, MOMENTUM
from cemap.mapping.engine.noise import KINDS, ROWS, Noise, site_of, starts_at
from cemap.mapping.engine.parameters import Parameters, Site
from cemap.mapping.engine.passes import Request
from cemap.mapping.operations import LEAK

WIDEST = 512  # past this, a pass is mostly matrix products, which torch does better
REALS = {torch.float32: "float", torch.float64: "double"}
CODES = {"skip": 0, "relu": 1, "leaky_relu": 2, **dict.fromkeys(KINDS, 3), "batch_norm": 4, "layer_norm": 5, "dense": 6}


class _Pass(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("program", "inputs", "labels", "mix", "parameters")),
        *((name, ctypes.c_void_p) for name in ("logits", "gradients", "mix_gradients", "workspace", "starts")),
        *((name, ctypes.c_int64) for name in ("length", "members", "n", "columns", "mix_size", "parameter_count")),
        *((name, ctypes.c_int64) for name in ("workspace_size", "mask_rows", "tracks", "threads")),
        *((name, ctypes.c_double) for name in ("leak", "epsilon", "momentum")),
    )


def can_fuse(blueprint: Blueprint, like: Tensor) -> bool:
    opening = blueprint.slots[0].operations[0]
    return (
        like.is_cpu
        and like.dtype in REALS
        and opening.startswith(("dense", "dropout"))
        and _widest(blueprint) <= WIDEST
        and compiler.library(REALS[like.dtype]) is not None
    )


class FusedPass:
    def __init__(
        self,
        blueprint: Blueprint,
        in_use: Sequence[Sequence[str]],
        parameters: Parameters,
        statistics: Mapping[Site, Tensor],
        noise: Noise,
    ) -> None:
        self._blueprint, self._in_use, self._statistics, self._noise = blueprint, in_use, statistics, noise
        self._like, self._widest = parameters.matrix, _widest(blueprint)
        self._offsets = {site: weight.storage_offset() for site, (weight, _) in parameters.at.items()}
        self._workspace = self._like.new_empty(0)
        self._masks: list[Tensor] = []  # the programs point into them
        library = compiler.library(REALS[self._like.dtype])
        assert library is not None
        self._run = library.run

    def __call__(self, request: Request) -> tuple[Tensor, Tensor | None]:
        like, (members, n, width) = self._like, request.inputs.shape
        inputs, mix, matrix = request.inputs.contiguous(), request.mix.contiguous(), request.parameters.matrix
        labels = None if request.labels is None else request.labels.contiguous()
        gradients = request.gradients.matrix if request.gradients else None
        # C checks nothing, so it must be given what it expects.
        assert (members, width, len(mix)) == (len(like), self._blueprint.inputs, members)
        assert all(each is None or (each.shape == like.shape and each.is_contiguous()) for each in (matrix, gradients))
        assert all(each is None or each.dtype == like.dtype for each in (inputs, labels, mix, matrix, gradients))
        program, columns = self._evaluation if labels is None else self._training
        starts = None if request.step is None else starts_at(request.step, 2 * len(self._blueprint.slots))
        threads = min(torch.get_num_threads(), members)
        room = -(-(2 * n * columns + (max(n, self._widest) + 4) * (self._widest + 2)) // 16) * 16  # whole cache lines
        if len(self._workspace) < threads * room:
            self._workspace = like.new_empty(threads * room)
        logits, of_mix = like.new_empty(members, n), torch.zeros_like(mix) if request.wants_mix else None
        tensors = program, inputs, labels, mix, matrix, logits, gradients, of_mix, self._workspace, starts
        sizes = len(program), members, n, columns, mix.shape[1] * mix.shape[2], like.shape[1], room, ROWS
        pointers = (None if each is None else each.data_ptr() for each in tensors)
        self._run(ctypes.byref(_Pass(*pointers, *sizes, request.tracks, threads, LEAK, EPSILON, MOMENTUM)))
        return logits, of_mix

    @cached_property
    def _training(self) -> tuple[Tensor, int]:
        return self._program(training=True)

    @cached_property
    def _evaluation(self) -> tuple[Tensor, int]:
        return self._program(training=False)

    def _program(self, *, training: bool) -> tuple[Tensor, int]:
        """A row for each `Instruction` of fused.c, and how many columns of values they need."""
        blueprint, rows = self._blueprint, []
        widths = {slot.target: slot.width for slot in blueprint.slots}
        *starts, columns = accumulate(widths.values(), initial=0)
        places = {0: -1, **dict(zip(widths, starts, strict=True))}
        for index, (slot, operations) in enumerate(zip(blueprint.slots, self._in_use, strict=True)):
            for operation in operations:
                share = -1 if slot.edge is None else slot.edge * len(slot.operations) + slot.operations.index(operation)
                source, inputs, names = places[slot.source], blueprint.width_of(slot.source), operation.split("+")
                for position, name in enumerate(names):
                    site, is_last = (index, operation, position), position == len(names) - 1
                    target, columns = (places[slot.target], columns) if is_last else (columns, columns + slot.width)
                    table, number = self._statistics.get(site), 0
                    if name in KINDS and training:
                        table, number = self._noise.table(name, slot.width, self._like), site_of(name, index)
                        self._masks.append(table)
                    code = CODES["skip" if name in KINDS and not training else name]
                    where = self._offsets.get(site, 0), number, 0 if table is None else table.data_ptr()
                    rows.append([code, inputs, slot.width, source, target, share, is_last, *where])
                    source, inputs = target, slot.width
        return torch.tensor(rows), columns


def _widest(blueprint: Blueprint) -> int:
    return max(blueprint.inputs, *(slot.width for slot in blueprint.slots))
