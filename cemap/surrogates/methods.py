"""The last step of an explanation, by whichever of a bundle's methods is asked for."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from cemap.bundle.bundle import Bundle
from cemap.errors import CemapError
from cemap.explain.agents import AgentJustifier
from cemap.explain.agents.wording import readable
from cemap.explain.explanation import Explanation
from cemap.explain.justifier import Justifier, require_finite
from cemap.explain.justifiers import justifier_for
from cemap.explain.options import Options
from cemap.networks.inputs import Batch, stacked
from cemap.surrogates.explaining.answers import explain_by
from cemap.surrogates.explaining.explanation import SurrogateExplanation


class Methods:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    @cached_property
    def justifier(self) -> Justifier:
        if not self._bundle.mappers:
            raise CemapError("This explainer has no ontology or concepts. cemap.fit makes one that has.")
        return justifier_for(self._bundle)

    @cached_property
    def has_legality(self) -> bool:
        justifier = self._bundle.mappers and self.justifier
        return isinstance(justifier, AgentJustifier) and any(justifier.motives.rulebook.legality.values())

    def explain(
        self, x: Batch | None, scores: np.ndarray, probabilities: Sequence[float], options: Options
    ) -> Explanation | SurrogateExplanation:
        """Only a surrogate needs the prepared input `x`."""
        if (method := chosen_method(self._bundle.methods, options)) == "ontology":
            return self.justifier.explain(scores, probabilities, options)
        if options.truth is not None or options.explored is not None:
            raise CemapError("truth and explored apply only to the method ontology.")
        require_finite(scores, probabilities)
        surrogate = self._bundle.surrogates[method]
        (features,) = surrogate.features.of(stacked([x]), np.array([probabilities]))
        if options.legal is None and self.has_legality:
            options = replace(options, legal=np.flatnonzero(self.legal(np.array([probabilities]))[0]).tolist())
        return explain_by(method, surrogate, self._bundle.network.outputs, features, scores, options, self._words)

    def _words(self, name: str) -> str:
        """An agent's actions and concepts go by their labels, in quotes. Anything else keeps the user's name."""
        bundle, outputs = self._bundle, self._bundle.network.outputs
        classes = (*outputs.concepts, *(mapper.card.concept for mapper in bundle.mappers))
        has_labels = outputs.kind == "action" and bundle.mappers and name in classes
        return f"'{readable(bundle.ontology, name)}'" if has_labels else name

    def legal(self, probabilities: np.ndarray) -> np.ndarray:
        """(inputs, outputs): what an agent's ontology allows, or else everything."""
        mask = np.ones((len(probabilities), len(self._bundle.network.outputs.concepts)), bool)
        if self.has_legality and isinstance(justifier := self.justifier, AgentJustifier):
            for row, readings in zip(mask, probabilities.tolist(), strict=True):
                if allowed := justifier.motives.legal(justifier.see(readings)):
                    row[:] = np.isin(np.arange(len(row)), allowed)
        return mask


def chosen_method(methods: Sequence[str], options: Options) -> str:
    if not methods:
        raise CemapError("This explainer has no method yet. Add one with cemap.fit_surrogate.")
    if (method := (options.method or methods[0]).lower()) not in methods:
        fix = "cemap.fit" if method == "ontology" else f"cemap.fit_surrogate, or [surrogates.{method}] in its study"
        raise CemapError(f"This bundle explains by {' or '.join(methods)}. For {method}, use {fix}.")
    return method
