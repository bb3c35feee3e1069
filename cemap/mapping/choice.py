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

from cemap.mapping.calibration import calibrate, logistic_fits
from cemap.mapping.lasso import Lines, descend_on_few, flat_lines
from cemap.mapping.mapper import Design, Mapper, MapperCard, MapperModule, linear_module
from cemap.mapping.tasks import Split, Splits, held_out_scores, inputs_of, labels_of, scales_of
from cemap.networks.taps import Activations, Tap

MOST_EXAMPLES = 4000  # that the lasso is fitted to
PENALTIES = (0.3, 0.1, 0.03, 0.01)  # over the root of the number of examples
ROUNDS, STEPS = 2, 30  # for each penalty, and in each round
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
        x = (_columns(split, card.taps, self.units) - module.mean[self.units]) / module.spread[self.units]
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
def choose(splits: Splits, taps: Sequence[Tap], device: torch.device) -> dict[str, Choice]:
    """Every example must be labelled for every concept."""
    mean, spread = scales_of(splits.train, taps)
    x, validation, test = (
        inputs_of(split, taps, most).sub_(mean).div_(spread).to(device)
        for split, most in zip(splits.parts, (MOST_EXAMPLES, None, None), strict=True)
    )
    x = x.T.contiguous().T  # so that some units are quick to take
    concepts = list(splits.train.labels)
    labels, truths, answers = (labels_of(split, concepts).T for split in splits.parts)
    labels = labels[:, :MOST_EXAMPLES].contiguous().to(device)
    lines, penalties = _best_on_path(x, labels, validation[:MOST_EXAMPLES], truths[:, :MOST_EXAMPLES])
    widths = torch.tensor([splits.train.activations.values[tap.name].shape[1] for tap in taps])
    layers = torch.arange(len(taps)).repeat_interleave(widths)
    kept = _heaviest(torch.zeros(len(labels), len(taps)).index_add_(1, layers, _importance(lines, x, labels) ** 2))
    read = kept[:, layers]
    allowed = read.to(device)
    lines = descend_on_few(
        Lines(lines.weights * allowed, lines.biases), x, labels, penalties.where(allowed, BARRED), STEPS
    )
    held_out = {"val": (lines.logits(validation).cpu(), truths), "test": (lines.logits(test).cpu(), answers)}
    calibrations, importance, choices = calibrate(*held_out["val"]), _importance(lines, x, labels), {}
    for number, (concept, columns, calibration) in enumerate(zip(concepts, read, calibrations, strict=True)):
        module = linear_module(
            lines.weights[number].cpu()[columns], lines.biases[number].cpu(), mean[columns], spread[columns]
        )
        chosen = tuple(tap for tap, wanted in zip(taps, kept[number], strict=True) if wanted)
        scores = held_out_scores(
            {name: (raw[number], truth[number]) for name, (raw, truth) in held_out.items()}, calibration
        )
        network, design = splits.train.activations.network, Design("lasso", "linear", 0)
        card = MapperCard(concept, network, chosen, module.graph.wiring, calibration, design, scores)
        units = importance[number, columns].argsort(descending=True, stable=True)[:MOST_UNITS]
        choices[concept] = Choice(Mapper(card, module), units.sort().values)
    return choices


def _columns(split: Split, taps: Sequence[Tap], units: Tensor) -> Tensor:
    """These rising columns of the joined taps, without a copy of the others."""
    parts, start = [], 0
    for values in (torch.from_numpy(split.activations.values[tap.name]) for tap in taps):
        parts.append(values[:, units[(start <= units) & (units < start + values.shape[1])] - start])
        start += values.shape[1]
    return torch.cat(parts, dim=1)


def _best_on_path(x: Tensor, labels: Tensor, held_out: Tensor, truths: Tensor) -> tuple[Lines, Tensor]:
    """Each concept's line, and its penalty (concepts, 1). The penalty is weakened for as long as that helps."""
    best = lines = flat_lines(labels, x.shape[1])
    chosen, least = x.new_zeros(len(labels), 1), torch.full((len(labels),), torch.inf, dtype=torch.float64)
    running = torch.arange(len(labels))
    for penalty in x.new_tensor(PENALTIES) / math.sqrt(len(x)):
        for _ in range(ROUNDS):
            lines = descend_on_few(lines, x, labels[running], penalty, STEPS)
        losses = logistic_fits(lines.logits(held_out).cpu()[..., None], truths[running], 1e-2)[1]
        better = losses + LEAST_GAIN / len(held_out) < least[running]
        rows = running[better]
        best.weights[rows], best.biases[rows] = lines.weights[better], lines.biases[better]
        chosen[rows], least[rows] = penalty, losses[better]
        going = better | ~lines.weights.any(dim=1).cpu()
        if not len(running := running[going]):
            break
        lines = Lines(lines.weights[going], lines.biases[going])
    return best, chosen


def _importance(lines: Lines, x: Tensor, labels: Tensor) -> Tensor:
    """The size of each weight. Those of zero are ranked by how near they are to entering."""
    return (lines.weights.abs() + 1e-4 * ((lines.logits(x).sigmoid() - labels) @ x / len(x)).abs() + 1e-12).cpu()


def _heaviest(weights: Tensor) -> Tensor:
    shares, order = (weights / weights.sum(dim=1, keepdim=True)).sort(dim=1, descending=True, stable=True)
    return torch.zeros_like(order, dtype=torch.bool).scatter_(1, order, shares.cumsum(dim=1) - shares < WEIGHT_KEPT)
