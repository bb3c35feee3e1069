"""The methods that read one vector for each input: the lasso, the manual mappers and the searched ones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cemap.mapping.choice import MOST_UNITS, UNITS
from cemap.mapping.config import SearchConfig
from cemap.mapping.contest import Contest
from cemap.mapping.design import Candidate, design_mappers, leaders
from cemap.mapping.tasks import Splits
from cemap.mapping.training import Curves

OPTIMISM = 4.0  # log-likelihood that a mapper gains by being stopped, calibrated and chosen on validation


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
    return rivals + _trained(
        contest, contest.undecided(rivals), replace(contest.config, searches=(), baselines=baselines)
    )


def searched_candidates(contest: Contest, rivals: list[Candidate]) -> list[Candidate]:
    """In a race, a cell is searched for only where a hidden layer has beaten every linear mapper."""
    if not contest.config.searches:
        return rivals
    concepts, best = contest.undecided(rivals), leaders(rivals)
    if contest.config.race and any(contest.config.baselines.values()):
        concepts = [concept for concept in concepts if concept in best and len(best[concept].mapper.card.layers) > 1]
    return rivals + _trained(contest, concepts, replace(contest.config, baselines={}))


def _trained(contest: Contest, concepts: Sequence[str], config: SearchConfig) -> list[Candidate]:
    view, choices = contest.view, contest.choices
    populations: dict[tuple[int, ...], list[Splits]] = {}  # the members of one need equal numbers of examples
    for group in contest.fully_labelled(concepts):
        problems = [group]
        if view.choose:
            width = min(MOST_UNITS, sum(values.shape[1] for values in group.train.activations.values.values()))
            problems = [
                Splits(*(choices[name].narrowed(part, width) for part in group.parts)) for name in group.train.labels
            ]
        populations.setdefault(tuple(len(part.activations) for part in group.parts), []).extend(problems)
    found, taps = [], (UNITS,) if view.choose else view.taps
    for number, problems in enumerate(populations.values(), 1):
        on_step = contest.on_step if number == len(populations) else lambda: None
        found += design_mappers(problems, taps, config, contest.seed, contest.device, calibrated=True, on_step=on_step)
    if view.choose:
        found = [replace(each, mapper=choices[each.concept].widened(each.mapper)) for each in found]
    return _with_optimism(contest, found)


def _with_optimism(contest: Contest, candidates: list[Candidate]) -> list[Candidate]:
    """It matters only beside the few-label mappers, whose losses are cross-validated."""
    if not contest.few:
        return candidates
    sizes = {concept: (~np.isnan(labels)).sum() for concept, labels in contest.splits.validation.labels.items()}
    return [replace(each, optimism=OPTIMISM / sizes[each.concept]) for each in candidates]
