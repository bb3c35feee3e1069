"""The candidates for a bundle's mappers, or for one of its controls. A new kind of mapper is added to `METHODS`."""

from dataclasses import replace
from itertools import repeat
from typing import Literal

from cemap.mapping.calibration import Calibration
from cemap.mapping.contest import Contest, Method, View
from cemap.mapping.design import Candidate
from cemap.mapping.few.candidates import few_label_candidates
from cemap.mapping.local.candidates import local_candidates
from cemap.mapping.mapper import Control
from cemap.mapping.pooled import lasso_candidates, manual_candidates, searched_candidates
from cemap.networks.survey import Layers
from cemap.networks.taps import OUTPUT

Role = Literal["bundle"] | Control
LayerChoice = Literal["auto", "all", "dense"]
LOCAL_ROLES = ("bundle", "untrained")  # a local head can learn much by itself, so that control gets one too


def views(layers: Layers, choice: LayerChoice = "auto") -> dict[Role, View]:
    """Without the local taps, which depend on the size of the inputs."""
    view = View(layers.head if choice == "dense" else layers.candidates, choice == "auto")
    return {
        "bundle": view,
        "literal": View(layers.head),
        "output_only": View((OUTPUT,)),
        "untrained": replace(view, untrained=True),
    }


def mirrored_candidates(contest: Contest, rivals: list[Candidate]) -> list[Candidate]:
    """A concept that is the opposite of another shares its mappers, with their logits negated."""
    kept = [rival for rival in rivals if rival.concept not in contest.mirrors]
    pairs = [(concept, each) for concept, other in contest.mirrors.items() for each in kept if each.concept == other]
    return kept + [_mirrored(concept, candidate) for concept, candidate in pairs]


def _mirrored(concept: str, candidate: Candidate) -> Candidate:
    card, logits = candidate.mapper.card, candidate.out_of_fold
    card = replace(card, concept=concept, calibration=Calibration(-card.calibration.slope, -card.calibration.intercept))
    return replace(
        candidate, mapper=replace(candidate.mapper, card=card), out_of_fold=None if logits is None else -logits
    )


# The cheapest come first, so that a race can spare the others. Local mappers build on the best of the rest.
METHODS: tuple[Method, ...] = (
    lasso_candidates,
    few_label_candidates,
    manual_candidates,
    searched_candidates,
    mirrored_candidates,
    local_candidates,
)


def design_ensemble(contest: Contest) -> list[Candidate]:
    """In the order of the concepts. The contest's `on_step` is called `config.steps` times, the last at the end."""
    steps = repeat(contest.on_step, contest.config.steps - 1)
    counted = replace(contest, on_step=lambda: next(steps, lambda: None)())
    candidates: list[Candidate] = []
    for method in METHODS:
        candidates = method(counted, candidates)
    for on_step in (*steps, contest.on_step):
        on_step()
    order = {concept: number for number, concept in enumerate(contest.splits.train.labels)}
    return sorted(candidates, key=lambda candidate: order[candidate.concept])
