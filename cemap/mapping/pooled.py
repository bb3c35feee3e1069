"""The methods that read one vector for each input: the lasso, the manual mappers and the searched ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cemap.mapping.choice import MOST_UNITS, UNITS
from cemap.mapping.config import SearchConfig
from cemap.mapping.contest import Contest
from cemap.mapping.design import Candidate, design_mappers
from cemap.mapping.tasks import Splits
from cemap.mapping.training import Curves

CLEAR_GAIN = 2.0  # in validation log-likelihood; a hidden layer gains less than this by chance
TOGETHER = 64  # concepts in a population, each of which has its own copy of its chosen units


def lasso_candidates(contest: Contest, rivals: list[Candidate]) -> list[Candidate]:
    return rivals + _with_optimism(
        contest, [Candidate(each.lasso, Curves(), None) for each in contest.choices.values()]
    )


def manual_candidates(contest: Contest, rivals: list[Candidate]) -> list[Candidate]:
    """In a race, the lasso stands for the linear baselines."""
    skips_linear = contest.config.race and contest.view.choose
    baselines = {name: layers for name, layers in contest.config.baselines.items() if layers or not skips_linear}
    if not baselines:
        return rivals
    config = replace(contest.config, searches=(), baselines=baselines)
    return rivals + _trained(contest, contest.undecided(rivals), config, rivals)


def searched_candidates(contest: Contest, rivals: list[Candidate]) -> list[Candidate]:
    """In a race, a cell is searched for only where a hidden layer has clearly beaten every linear mapper."""
    if not contest.config.searches:
        return rivals
    concepts = contest.undecided(rivals)
    if contest.config.race and any(contest.config.baselines.values()):
        best, linear = (
            contest.bars(rivals),
            contest.bars([each for each in rivals if len(each.mapper.card.layers) == 1]),
        )
        gains = {name: (linear.get(name, math.inf) - loss) * contest.validated(name) for name, loss in best.items()}
        concepts = [concept for concept in concepts if gains.get(concept, 0) > CLEAR_GAIN]
    return rivals + _trained(contest, concepts, replace(contest.config, baselines={}), rivals)


def _trained(
    contest: Contest, concepts: Sequence[str], config: SearchConfig, rivals: list[Candidate]
) -> list[Candidate]:
    view, choices = contest.view, contest.choices
    bars = {name: loss - contest.optimism(name) for name, loss in contest.bars(rivals).items()}
    found, taps, populations = [], (UNITS,) if view.choose else view.taps, list(_populations(contest, concepts))
    for number, problems in enumerate(populations, 1):
        on_step = contest.on_step if number == len(populations) else lambda: None
        settings = config, contest.seed, contest.device
        found += design_mappers(
            _narrowed(contest, problems), taps, *settings, calibrated=True, on_step=on_step, bars=bars
        )
    if view.choose:
        found = [replace(each, mapper=choices[each.concept].widened(each.mapper)) for each in found]
    return _with_optimism(contest, found)


def _populations(contest: Contest, concepts: Sequence[str]) -> Iterator[list[Splits]]:
    """The members of one need equal numbers of examples."""
    for start in range(0, len(concepts), TOGETHER):
        by_size: dict[tuple[int, ...], list[Splits]] = {}
        for group in contest.fully_labelled(concepts[start : start + TOGETHER]):
            by_size.setdefault(tuple(len(part.activations) for part in group.parts), []).append(group)
        yield from by_size.values()


def _narrowed(contest: Contest, groups: list[Splits]) -> list[Splits]:
    """Each concept by itself, with its chosen units, if the view leaves a choice."""
    if not contest.view.choose:
        return groups
    width = min(MOST_UNITS, sum(values.shape[1] for values in groups[0].train.activations.values.values()))
    return [
        Splits(*(contest.choices[name].narrowed(part, width) for part in group.parts))
        for group in groups
        for name in group.train.labels
    ]


def _with_optimism(contest: Contest, candidates: list[Candidate]) -> list[Candidate]:
    return [replace(each, optimism=contest.optimism(each.concept)) for each in candidates]
