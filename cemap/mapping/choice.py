"""Choosing the layers, and the units in them, that each concept's mappers read.

A lasso reads all the layers at once, with the penalty that does best on validation. The fewest layers that hold nearly
all its weight are kept, and it is fitted again to those. It is then a candidate mapper itself, and the others are
trained on its leading units, so their cost does not grow with the network's width.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from cemap.mapping.calibration import calibrate, logistic_fit
from cemap.mapping.lasso import Lines, descend, flat_lines
from cemap.mapping.mapper import Design, Mapper, MapperCard, MapperModule
from cemap.mapping.operations import Layer, LayerGraph
from cemap.mapping.tasks import Split, Splits, held_out_scores, inputs_of, scales_of
from cemap.networks.taps import Activations, Tap

MOST_EXAMPLES = 4000  # that the lasso is fitted to
PENALTIES = (0.3, 0.1, 0.03, 0.01)  # over the root of the number of examples
STEPS = 60  # for each penalty
LEAST_GAIN = 0.5  # in validation log-likelihood, to be worth the next weaker penalty
WEIGHT_KEPT = 0.98  # of the squared weights
MOST_UNITS = 256
BARRED = 1e6  # a penalty that no weight can pay
UNITS = Tap("<units>")  # stands for the chosen ones while mappers are trained


@dataclass(frozen=True)
class Choice:
    lasso: Mapper
    units: Tensor  # indices into the lasso's input

    def narrowed(self, split: Split, width: int) -> Split:
        """Standardised, and filled up with zeros, so that all the concepts' mappers can train together."""
        card, module = self.lasso.card, self.lasso.module
        x = (inputs_of(split, card.taps)[:, self.units] - module.mean[self.units]) / module.spread[self.units]
        values = {UNITS.name: pad(x, (0, width - len(self.units))).numpy()}
        return Split(Activations(card.network, values), {card.concept: split.labels[card.concept]})

    def widened(self, mapper: Mapper) -> Mapper:
        """A mapper of the narrowed examples, as one of the layers themselves."""
        mean, spread, count = self.lasso.module.mean.clone(), self.lasso.module.spread.clone(), len(self.units)
        mean[self.units] += mapper.module.mean[:count] * spread[self.units]
        spread[self.units] *= mapper.module.spread[:count]
        graph = mapper.module.graph.widened(self.units, len(mean))
        card = replace(mapper.card, taps=self.lasso.card.taps, layers=graph.wiring)
        return Mapper(card, MapperModule(graph, mean, spread))


@torch.no_grad()
def choose(splits: Splits, taps: Sequence[Tap]) -> dict[str, Choice]:
    """Every example must be labelled for every concept."""
    mean, spread = scales_of(splits.train, taps)
    x, held_out = (
        inputs_of(split, taps, MOST_EXAMPLES).sub_(mean).div_(spread) for split in (splits.train, splits.validation)
    )
    labels, truths = _labels(splits.train), _labels(splits.validation)
    lines, penalties = _best_on_path(x, labels, held_out, truths)
    widths = torch.tensor([splits.train.activations.values[tap.name].shape[1] for tap in taps])
    layers = torch.arange(len(taps)).repeat_interleave(widths)
    kept = _heaviest(torch.zeros(len(labels), len(taps)).index_add_(1, layers, _importance(lines, x, labels) ** 2))
    read = kept[:, layers]
    lines = descend(Lines(lines.weights * read, lines.biases), x, labels, penalties.where(read, BARRED), STEPS // 2)
    importance, choices = _importance(lines, x, labels), {}
    for number, (concept, own) in enumerate(zip(splits.train.labels, read, strict=True)):
        module = _linear(lines.weights[number, own], lines.biases[number], mean[own], spread[own])
        chosen = tuple(tap for tap, wanted in zip(taps, kept[number], strict=True) if wanted)
        units = importance[number, own].argsort(descending=True, stable=True)[:MOST_UNITS]
        choices[concept] = Choice(_scored(concept, chosen, module, splits), units)
    return choices


def _labels(split: Split) -> Tensor:
    return torch.stack([torch.from_numpy(each[:MOST_EXAMPLES]) for each in split.labels.values()]).float()


def _best_on_path(x: Tensor, labels: Tensor, held_out: Tensor, truths: Tensor) -> tuple[Lines, Tensor]:
    """Each concept's line, and its penalty (concepts, 1)."""
    penalties, path = torch.tensor(PENALTIES) / math.sqrt(len(x)), [flat_lines(labels, x.shape[1])]
    for penalty in penalties:
        path.append(descend(path[-1], x, labels, penalty, STEPS))
    losses = [
        [logistic_fit(own[:, None], truth, 1e-2)[1] for own, truth in zip(lines.logits(held_out), truths, strict=True)]
        for lines in path[1:]
    ]
    handicaps = torch.arange(len(penalties))[:, None] * LEAST_GAIN / len(held_out)
    best, rows = (torch.tensor(losses) + handicaps).argmin(dim=0), torch.arange(len(labels))
    weights, biases = (torch.stack([getattr(each, name) for each in path[1:]]) for name in ("weights", "biases"))
    return Lines(weights[best, rows], biases[best, rows]), penalties[best, None]


def _importance(lines: Lines, x: Tensor, labels: Tensor) -> Tensor:
    """The size of each weight. Those of zero are ranked by how near they are to entering."""
    return lines.weights.abs() + 1e-4 * ((lines.logits(x).sigmoid() - labels) @ x / len(x)).abs() + 1e-12


def _heaviest(weights: Tensor) -> Tensor:
    shares, order = (weights / weights.sum(dim=1, keepdim=True)).sort(dim=1, descending=True, stable=True)
    return torch.zeros_like(order, dtype=torch.bool).scatter_(1, order, shares.cumsum(dim=1) - shares < WEIGHT_KEPT)


def _linear(weights: Tensor, bias: Tensor, mean: Tensor, spread: Tensor) -> MapperModule:
    with torch.random.fork_rng(devices=[]):
        graph = LayerGraph([Layer("dense", 1, 0, 1)], len(mean))
    graph.load_state_dict({"layers.0.0.weight": weights[None], "layers.0.0.bias": bias})
    return MapperModule(graph, mean, spread)


def _scored(concept: str, taps: tuple[Tap, ...], module: MapperModule, splits: Splits) -> Mapper:
    held_out = {
        name: (module(inputs_of(split, taps)), torch.from_numpy(split.labels[concept]))
        for name, split in (("val", splits.validation), ("test", splits.test))
    }
    calibration, design = calibrate(*held_out["val"]), Design("lasso", "linear", 0)
    network, scores = splits.train.activations.network, held_out_scores(held_out, calibration)
    return Mapper(MapperCard(concept, network, taps, module.graph.wiring, calibration, design, scores), module)
