"""The two steps that follow the main network. An `Explainer` runs them in turn, and the service as two deployments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from cemap.bundle.bundle import Bundle
from cemap.errors import CemapError
from cemap.explain.explanation import Explanation, Output
from cemap.explain.options import Options, decide
from cemap.explain.reasons.ranking import Reliance
from cemap.explain.reliance import familiarity_of, response_of, response_taps
from cemap.explain.reliance.changes import Change
from cemap.explain.reliance.response import NO_RESPONSE, Response
from cemap.logic import Observation, phrase
from cemap.logic.english.words import listed
from cemap.mapping.panel import Panel
from cemap.networks.inputs import Batch
from cemap.networks.taps import Activations
from cemap.surrogates.explaining.explanation import SurrogateExplanation
from cemap.surrogates.methods import Methods, chosen_method

UNFAMILIAR = "This input is unlike those on which the mappers were fitted and audited, so do not trust its explanation."
WEAK = "It cites a weak mapper: in the audit, whether it {} was told as well from the network's output alone."


@dataclass(frozen=True)
class Readings:
    """Of a batch."""

    probabilities: np.ndarray  # (inputs, mappers)
    unfamiliar: np.ndarray
    channels: Activations  # those that the response needs


class Reader:
    def __init__(self, bundle: Bundle) -> None:
        self._panel, self._familiarity = Panel(bundle.mappers), familiarity_of(bundle)
        self._kept = response_taps(bundle)
        self.taps = [*self._panel.taps, *self._familiarity.taps, *self._kept]

    def read(self, activations: Activations) -> Readings:
        kept = activations.take(slice(None), self._kept)
        return Readings(self._panel.probabilities(activations), self._familiarity.unfamiliar(activations), kept)


class Answerer:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self.methods = bundle, Methods(bundle)
        weak = bundle.audit.get("weak_concepts", ())
        self._weak = {name: phrase(bundle.ontology, Observation(bundle.ontology.parse(name), True)) for name in weak}

    def answers(
        self, scores: np.ndarray, readings: Readings, inputs: Sequence[Batch | None], options: Sequence[Options]
    ) -> list[Callable[[str | None], Explanation | SurrogateExplanation]]:
        """For each input a function, which may fail alone. It explains the input, with any further warning."""
        reliances: Sequence[Callable[[Output], Reliance] | None] = [None] * len(scores)
        if self._response:
            joined = self.methods.justifier.joined(readings.probabilities)
            reliances = self._response.reliances(scores, joined, readings.channels)
        rows = zip(
            inputs, scores, readings.probabilities.tolist(), reliances, readings.unfamiliar, options, strict=True
        )
        return [partial(self._answer, *row) for row in rows]

    def changes(self, values: Sequence[Mapping[str, Any]]) -> list[Change]:
        if self._response is None:
            raise CemapError(NO_RESPONSE)
        return list(map(self._response.changes.asked, values))

    def what_if(self, scores: np.ndarray, readings: Readings, changes: Sequence[Change]) -> np.ndarray:
        assert self._response
        joined = self.methods.justifier.joined(readings.probabilities)
        return self._response.what_if(self._response.states(scores, readings.channels), joined, changes)

    @cached_property
    def _response(self) -> Response | None:
        return response_of(self._bundle, self.methods.justifier) if self._bundle.mappers else None

    def _answer(
        self,
        x: Batch | None,
        scores: np.ndarray,
        probabilities: Sequence[float],
        reliance_on: Callable[[Output], Reliance] | None,
        is_unfamiliar: bool,
        options: Options,
        note: str | None,
    ) -> Explanation | SurrogateExplanation:
        if chosen_method(self._bundle.methods, options) != "ontology":
            return self.methods.explain(x, scores, probabilities, options)
        justifier = self.methods.justifier
        reliance = reliance_on and reliance_on(decide(justifier.outputs, scores, options))
        explanation = justifier.explain(scores, probabilities, options, reliance=reliance)
        weak = [self._weak[each.concept] for each in explanation.evidence.observations if each.concept in self._weak]
        said = note, UNFAMILIAR if is_unfamiliar else None, WEAK.format(listed(weak)) if weak else None
        warnings = tuple(filter(None, said))
        return replace(explanation, warnings=(*explanation.warnings, *warnings)) if warnings else explanation
