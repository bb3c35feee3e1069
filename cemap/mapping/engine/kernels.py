"""The primitives over stacked values (n, members, width), each with its derivative.

At these sizes autograd's bookkeeping costs as much as the arithmetic. So a kernel returns its result with a function
that takes the result's gradient back to the input's, and writes the parameters' gradients into `into` if given.
With the examples first, all members' features are the channels of one ordinary batch norm.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from cemap.mapping.engine.parameters import Pair
from cemap.mapping.operations import LEAK

Back = Callable[[Tensor], Tensor]
EPSILON, MOMENTUM = 1e-5, 0.1  # torch.nn's

_relu_backward = torch.ops.aten.threshold_backward.default
_leaky_relu_backward = torch.ops.aten.leaky_relu_backward.default
_batch_norm_backward = torch.ops.aten.native_batch_norm_backward.default
_layer_norm_backward = torch.ops.aten.native_layer_norm_backward.default


def skip(x: Tensor) -> tuple[Tensor, Back]:
    return x, lambda gradient: gradient


def scale(x: Tensor, factors: Tensor) -> tuple[Tensor, Back]:
    return x * factors, lambda gradient: gradient * factors


def relu(x: Tensor) -> tuple[Tensor, Back]:
    return x.relu(), lambda gradient: _relu_backward(gradient, x, 0)


def leaky_relu(x: Tensor) -> tuple[Tensor, Back]:
    return torch.nn.functional.leaky_relu(x, LEAK), lambda gradient: _leaky_relu_backward(gradient, x, LEAK, False)


def dense(x: Tensor, parameters: Pair, into: Pair | None, *, first: bool) -> tuple[Tensor, Back]:
    """Nothing needs the gradient of the `first` layer's input, which is the widest."""
    weight, bias = parameters
    rows = x.transpose(0, 1)

    def back(gradient: Tensor) -> Tensor:
        by_member = gradient.transpose(0, 1)
        if into:
            into[0].copy_(torch.bmm(by_member.mT, rows))
            torch.sum(gradient, 0, out=into[1])
        return gradient if first else torch.bmm(by_member, weight).transpose(0, 1)

    return torch.bmm(rows, weight.mT).transpose(0, 1).add_(bias), back


def layer_norm(x: Tensor, parameters: Pair, into: Pair | None) -> tuple[Tensor, Back]:
    weight, bias = parameters
    shape = x.shape[2:]
    normal, mean, scales = torch.native_layer_norm(x, shape, None, None, EPSILON)

    def back(gradient: Tensor) -> Tensor:
        if into:
            torch.sum(gradient * normal, 0, out=into[0])
            torch.sum(gradient, 0, out=into[1])
        return _layer_norm_backward(gradient * weight, x, shape, mean, scales, None, None, (True, False, False))[0]

    return (normal * weight).add_(bias), back


def batch_norm(
    x: Tensor, parameters: Pair, into: Pair | None, running: Tensor | None, *, training: bool
) -> tuple[Tensor, Back]:
    """`running` (2, members, width) holds the means and variances, which training updates."""
    weight, bias = parameters[0].flatten(), parameters[1].flatten()
    channels = x.flatten(1)
    means, variances = (None, None) if running is None else running.flatten(1)
    y, mean, scales = torch.native_batch_norm(channels, weight, bias, means, variances, training, MOMENTUM, EPSILON)

    def back(gradient: Tensor) -> Tensor:
        wanted = (True, bool(into), bool(into))
        found = _batch_norm_backward(
            gradient.flatten(1), channels, weight, None, None, mean, scales, True, EPSILON, wanted
        )
        if into:
            into[0].copy_(found[1].view_as(into[0]))
            into[1].copy_(found[2].view_as(into[1]))
        return found[0].view_as(x)

    return y.view_as(x), back
