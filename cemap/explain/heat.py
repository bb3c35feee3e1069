"""Where a concept was found: a heat map over an image, or highlights on a text.

Both are the softmax of the local head's scores. A concept gets neither unless the head reads it well on validation,
and also sees it in this input.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from cemap.bundle.bundle import Bundle
from cemap.errors import CemapError
from cemap.explain.explanation import Explanation, Highlight
from cemap.explain.gradient_maps import SIDE, gradient_maps
from cemap.logic import Observation, Ontology
from cemap.logic.english.phrases import statement
from cemap.mapping.local.head import Positions
from cemap.mapping.mapper import Mapper
from cemap.networks.inputs import Batch, take
from cemap.networks.main_network import MainNetwork

LEAST_LOGIT = -1.0  # below this, the head has not found the concept in this input
TEMPERATURE = 2  # of an image's softmax; at 1 a map is one dot, sharper than the positions that it comes from
FAINTEST = 0.1  # of the strongest word's weight
LEAST_IN_TEXT = 0.5  # of the weight; the rest is on special tokens, which stand for no words

Maps = dict[str, list[Any]]  # by concept: a heat map's rows from the top, or a text's highlights


def with_heat_maps(bundle: Bundle, batch: Batch, explanations: Sequence[Explanation]) -> list[Explanation]:
    network, wanted, results = bundle.network, list(map(cited, explanations)), []
    for explanation, concepts, maps in zip(
        explanations, wanted, scaled_maps(network, bundle.mappers, batch, wanted), strict=True
    ):
        warnings = (*explanation.warnings, *unmapped(bundle.ontology, concepts, maps))
        explanation = replace(explanation, warnings=warnings)
        if network.input.form == "text":
            spans = {concept: [Highlight(**span) for span in found] for concept, found in maps.items()}
            results.append(replace(explanation, highlights=spans))
        else:
            results.append(replace(explanation, heat_maps=maps))
    return results


def cited(explanation: Explanation) -> dict[str, float]:
    """The probability of each concept that the leading reason affirms. A denied concept is nowhere."""
    claims = explanation.reason.observations if explanation.reason else ()
    return {claim.concept: claim.probability for claim in claims if claim.holds}


def unmapped(ontology: Ontology, wanted: Mapping[str, float], maps: Maps) -> list[str]:
    """Warnings for an explanation."""
    said = (statement(ontology, [Observation(ontology.parse(name), True)]) for name in wanted if name not in maps)
    return [f"Where the network finds that {each} cannot be told reliably, so it is not marked." for each in said]


def scaled_maps(
    network: MainNetwork, mappers: Sequence[Mapper], batch: Batch, wanted: Sequence[dict[str, float]]
) -> list[Maps]:
    """Heat maps or highlights, as JSON. The peak of each is its concept's probability."""
    if network.input.form == "text":
        return _for_each(
            network,
            mappers,
            batch,
            wanted,
            lambda row, concept, scores: _highlights(network, take(batch, [row]), scores, wanted[row][concept]),
        )
    return [
        {concept: (heat.astype(float) * chances[concept]).round(3).tolist() for concept, heat in maps.items()}
        for chances, maps in zip(wanted, heat_maps(network, mappers, batch, list(map(list, wanted))), strict=True)
    ]


def heat_maps(
    network: MainNetwork, mappers: Sequence[Mapper], batch: Batch, wanted: Sequence[Sequence[str]]
) -> list[dict[str, np.ndarray]]:
    """For each input, a map (SIDE, SIDE) from 0 to 1 for each wanted concept that has one."""
    term = next((mapper.card.local for mapper in mappers if mapper.card.local), None)
    if term is None:
        return gradient_maps(network, mappers, batch, wanted)
    if not term.taps[0].local or term.taps[0].local[0] == 1:
        raise CemapError("Heat maps need a network that takes images, and highlights one that takes texts.")
    return _for_each(network, mappers, batch, wanted, lambda _row, _concept, scores: _heat(scores))


def _for_each(
    network: MainNetwork,
    mappers: Sequence[Mapper],
    batch: Batch,
    wanted: Sequence[Any],
    draw: Callable[[int, str, Tensor], Any],
) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = [{} for _ in wanted]
    for row, concept, scores in _trusted_scores(network, mappers, batch, wanted):
        if (drawn := draw(row, concept, scores)) is not None:
            found[row][concept] = drawn
    return found


def _trusted_scores(
    network: MainNetwork, mappers: Sequence[Mapper], batch: Batch, wanted: Sequence[Any]
) -> Iterator[tuple[int, str, Tensor]]:
    """A row, a concept that is wanted of it, and the head's scores (rows, columns)."""
    shown = {each.card.concept: term for each in mappers if (term := each.card.local) and term.trusted}
    head = next((each.head for each in mappers if each.head), None)
    if not (head and (rows := [row for row, concepts in enumerate(wanted) if shown.keys() & set(concepts)])):
        return
    taps = next(iter(shown.values())).taps
    values = network.run(take(batch, rows), taps)[1].values
    for number, row in enumerate(rows):
        with torch.no_grad():
            scores = head.scores(Positions.of([values[tap.name][number : number + 1] for tap in taps]))[0]
        for concept in filter(shown.__contains__, wanted[row]):
            if scores[..., shown[concept].unit].logsumexp(dim=(0, 1)) >= LEAST_LOGIT:
                yield row, concept, scores[..., shown[concept].unit]


def _heat(scores: Tensor) -> np.ndarray:
    """Scores are smoother than their softmax, so enlarging them first finds a peak between two positions."""
    enlarged = interpolate(scores[None, None] / TEMPERATURE, (SIDE, SIDE), mode="bicubic")
    heat = avg_pool2d((enlarged - enlarged.max()).exp(), 3, stride=1, padding=1, count_include_pad=False)[0, 0]
    return (heat / heat.max()).numpy()


def _highlights(network: MainNetwork, one: Batch, scores: Tensor, peak: float) -> list[dict[str, Any]] | None:
    """The pieces of a word make one span."""
    text, offsets, real = (
        network.input.text(take(one, 0)),
        network.input.offsets(one),
        network.mask(network.tensors(one)),
    )
    if text is None or offsets is None or real is None or real.sum() != scores.numel():
        return None
    words: list[Highlight] = []
    for (start, end), weight in zip(
        offsets[0, real[0].cpu().numpy()].tolist(), scores[0].softmax(0).tolist(), strict=True
    ):
        if not (piece := text[start:end].lstrip()):
            continue
        start = end - len(piece)
        if words and (start < words[-1].end or (start == words[-1].end and _is_one_word(text[start - 1 : start + 1]))):
            words[-1] = Highlight(words[-1].start, max(end, words[-1].end), words[-1].weight + weight)
        else:
            words.append(Highlight(start, end, weight))
    if sum(word.weight for word in words) < LEAST_IN_TEXT:
        return None
    most = max(word.weight for word in words)
    return [
        asdict(replace(word, weight=round(peak * word.weight / most, 3)))
        for word in words
        if word.weight >= FAINTEST * most
    ]


def _is_one_word(pair: str) -> bool:
    """Only for scripts with capitals, since many others put no spaces between words."""
    return all(letter.lower() != letter.upper() for letter in pair)
