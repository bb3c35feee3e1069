"""From mapper probabilities to the most believable justification.

Asserting every thresholded observation fails, because a network drops what it does not need and so some mappers
guess. Instead each mapper offers its likelier answer, the reasoner lists the minimal consistent subsets that entail
the output, and those are ranked by belief: the product of their probabilities. A reason with a belief above one half
can hold only likelier answers, so none is missed.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

from cemap.explain.explanation import Claim, Conflict, Explanation, Output, Reading, Reason, Verdict
from cemap.logic import Observation, Ontology, Reasoner, phrase

MIN_BELIEF = 0.5
CONFIDENT = 0.9  # only observations this probable are reported as conflicting
REASONS_SHOWN = 3

Beliefs = Mapping[Observation, Claim]


class Justifier:
    def __init__(self, ontology: Ontology, output: str, concepts: Sequence[str], min_belief: float) -> None:
        self._ontology = ontology
        self._reasoner = Reasoner(ontology)
        self._output = output
        self._target = ontology.parse(output)
        self._concepts = {name: ontology.parse(name) for name in concepts}
        self._complete = self._reasoner.complete_for([self._target, *self._concepts.values()])
        self._min_belief = min_belief
        self._justify = lru_cache(maxsize=4096)(self._reasoner.justify)

    def explain(self, score: float, probabilities: Sequence[float]) -> Explanation:
        """`score` is the network's, and `probabilities` are the mappers', in the order of `concepts`."""
        readings = tuple(Reading(name, float(p)) for name, p in zip(self._concepts, probabilities, strict=True))
        claims = [Claim(r.concept, r.probability > 0.5, max(r.probability, 1 - r.probability)) for r in readings]
        claims.sort(key=lambda claim: -claim.probability)
        beliefs = {Observation(self._concepts[claim.concept], claim.holds): claim for claim in claims}
        output = Output(self._output, bool(score > 0.5), float(score))
        said = Observation(self._target, output.holds)
        supporting = self._reasons(beliefs, said)
        opposing = self._reasons(beliefs, Observation(self._target, not output.holds))
        verdict, text = self._judge(said, supporting, opposing)
        return Explanation(
            output=output,
            verdict=verdict,
            complete=self._complete,
            observations=readings,
            justifications=supporting,
            opposing=opposing,
            conflicts=self._conflicts(beliefs),
            text=text,
        )

    def _reasons(self, beliefs: Beliefs, conclusion: Observation) -> tuple[Reason, ...]:
        def belief(observations: Sequence[Observation]) -> float:
            return math.prod(beliefs[observation].probability for observation in observations)

        reasons = []
        for subset in sorted(self._reasoner.reasons(list(beliefs), conclusion), key=belief, reverse=True)[
            :REASONS_SHOWN
        ]:
            if proof := self._justify(self._in_order(subset), conclusion):
                claims = tuple(beliefs[observation] for observation in proof.observations)
                reasons.append(Reason(claims, proof.axioms, belief(proof.observations), proof.text))
        return tuple(reasons)

    def _conflicts(self, beliefs: Beliefs) -> tuple[Conflict, ...]:
        confident = [observation for observation, claim in beliefs.items() if claim.probability >= CONFIDENT]
        proofs = [self._justify(self._in_order(subset), None) for subset in self._reasoner.conflicts(confident)]
        return tuple(
            Conflict(tuple(beliefs[observation] for observation in proof.observations), proof.axioms)
            for proof in proofs
            if proof
        )

    def _in_order(self, observations: Sequence[Observation]) -> tuple[Observation, ...]:
        """So that one set of observations always reads the same, whatever their probabilities."""
        order = list(self._concepts.values())
        return tuple(sorted(observations, key=lambda observation: order.index(observation.concept)))

    def _judge(
        self, said: Observation, supporting: Sequence[Reason], opposing: Sequence[Reason]
    ) -> tuple[Verdict, str]:
        if supporting and supporting[0].belief >= self._min_belief:
            return "justified", supporting[0].text
        opening = f"The network says that it {phrase(self._ontology, said)}, but"
        if opposing and opposing[0].belief >= self._min_belief:
            return "contradicted", f"{opening} what it saw implies the opposite. {opposing[0].text}"
        if supporting:
            return "unsupported", f"{opening} the best reason for that is doubtful. {supporting[0].text}"
        return "unsupported", f"{opening} nothing that it saw implies that."
