"""From mapper probabilities to the most believable justification.

Asserting every thresholded observation fails, because a network drops what it does not need and so some mappers
guess. Instead each mapper offers its likelier answer, the reasoner lists the minimal consistent subsets that entail
the output, and those are ranked by belief: the product of their probabilities. A reason with a belief above one half
can hold only likelier answers, so none is missed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cemap.errors import CemapError
from cemap.explain.changes import Worlds
from cemap.explain.explanation import (
    Change,
    Claim,
    Conflict,
    Contrast,
    Explanation,
    Fact,
    Output,
    Reading,
    Reason,
    Verdict,
)
from cemap.explain.options import PLAIN, Options, decide, legal_units, ranked, unit
from cemap.logic import Justification, Observation, Ontology, Reasoner, phrase
from cemap.logic.english.words import listed
from cemap.networks.outputs import Outputs

MIN_BELIEF = 0.5
CONFIDENT = 0.9  # only observations this probable are reported as conflicting
MOST_SUBSETS, REASONS_SHOWN = 64, 3
NO_PROOF = Justification((), (), "")

Subset = tuple[int, ...]  # of the concepts, by number and in order


@dataclass(frozen=True)
class Seen:
    """Each mapper's likelier answer."""

    claims: Sequence[Claim]
    world: int  # a bit for each that holds

    def belief(self, subset: Subset) -> float:
        return math.prod(self.claims[number].probability for number in subset)

    def surest_first(self) -> list[int]:
        return sorted(range(len(self.claims)), key=lambda number: -self.claims[number].probability)


def require_finite(scores: np.ndarray, probabilities: Sequence[float]) -> None:
    if not math.isfinite(sum(probabilities) + np.sum(scores)):
        raise CemapError("The network or a mapper gave NaN or infinity. Check the scale of the input's values.")


class Justifier:
    def __init__(self, ontology: Ontology, outputs: Outputs, concepts: Sequence[str], min_belief: float) -> None:
        self.ontology, self.outputs, self.concepts = ontology, outputs, tuple(concepts)
        self.reasoner = Reasoner(ontology)
        self._targets = {name: ontology.parse(name) for name in outputs.concepts}
        parsed = [ontology.parse(name) for name in concepts]
        self._numbers = {concept: number for number, concept in enumerate(parsed)}
        self.worlds = Worlds(self.reasoner, parsed)
        self._complete = self.reasoner.complete_for([*self._targets.values(), *parsed])
        self.min_belief = min_belief
        self._subsets = lru_cache(maxsize=4096)(self._search)
        self._proof = lru_cache(maxsize=4096)(self._prove)
        self._phrase = lru_cache(maxsize=4096)(lambda observation: phrase(ontology, observation))

    def explain(
        self, scores: np.ndarray, probabilities: Sequence[float], options: Options = PLAIN, *, brief: bool = False
    ) -> Explanation:
        """`scores` are the network's, and `probabilities` are the mappers', in the order of `concepts`.

        A `brief` explanation is for counting: it has no proofs, conflicts or change.
        """
        require_finite(scores, probabilities)
        readings = tuple(Reading(name, float(p)) for name, p in zip(self.concepts, probabilities, strict=True))
        seen, output = self.see(probabilities), decide(self.outputs, scores, options)
        said = self.conclusion(output.concept, output.holds)
        supporting = self.reasons(seen, said, brief)
        # Consistent observations that entail the output hold neither a conflict nor a reason against it.
        consistent = not self.worlds.obstacle(seen.world, None)
        denial = Observation(said.concept, not said.holds)
        opposing = () if consistent and supporting else self.reasons(seen, denial, brief)
        verdict, text = self._judge(said, supporting, opposing)
        return Explanation(
            output=output,
            verdict=verdict,
            complete=self._complete,
            observations=readings,
            justifications=supporting,
            opposing=opposing,
            conflicts=() if consistent or brief else self.conflicts(seen),
            change=None if brief else self.change(seen, self._other(output, scores, options)),
            contrast=None if options.why_not is None else self._contrast(seen, output, scores, options),
            text=text,
        )

    def see(self, probabilities: Sequence[float]) -> Seen:
        pairs = zip(self.concepts, map(float, probabilities), strict=True)
        claims = [Claim(concept, p > 0.5, max(p, 1 - p)) for concept, p in pairs]
        return Seen(claims, sum(claim.holds << number for number, claim in enumerate(claims)))

    def conclusion(self, output: str, holds: bool) -> Observation:
        return Observation(self._targets[output], holds)

    def subsets(self, seen: Seen, conclusion: Observation) -> list[Subset]:
        """The minimal consistent sets of answers that entail the conclusion, the most believable first."""
        found = self._subsets(seen.world, conclusion, None)
        if len(found) == MOST_SUBSETS:  # there may be more, so the surest answers must come first
            found = self._subsets(seen.world, conclusion, tuple(seen.surest_first()))
        return sorted(found, key=seen.belief, reverse=True)

    def reasons(self, seen: Seen, conclusion: Observation, brief: bool = False) -> tuple[Reason, ...]:
        return tuple(
            Reason(
                tuple(seen.claims[number] for number in subset),
                proof.axioms,
                seen.belief(subset),
                proof.text,
                proof.steps,
            )
            for subset in self.subsets(seen, conclusion)[:REASONS_SHOWN]
            if (proof := NO_PROOF if brief else self._proof_of(seen, subset, conclusion))
        )

    def change(self, seen: Seen, other: Fact | None) -> Change | None:
        """Starts from the answers made consistent, so that a mapper's stray guess is not part of the change."""
        doubts = [1 - min(claim.probability, 1 - 1e-9) for claim in seen.claims]
        costs = [round(1000 * math.log(1 / doubt - 1)) for doubt in doubts]
        if other is None or (start := self.worlds.nearest(seen.world, costs, None)) is None:
            return None
        goal = self.conclusion(other.concept, other.holds)
        if (end := self.worlds.nearest(start, costs, goal)) is None:
            return None
        observations = self.worlds.observations(end)
        changed = [number for number in range(len(costs)) if (start ^ end) >> number & 1]
        conditions = [self._phrase(observations[number]) for number in changed]
        as_it_is = (
            "What it saw already implies that"
            if start == seen.world
            else "What it saw conflicts. If the doubtful part is wrong, then"
        )
        opening = f"If instead it {listed(conditions)}, then" if changed else as_it_is
        facts = tuple(Fact(self.concepts[number], observations[number].holds) for number in changed)
        return Change(other, facts, f"{opening} it {self._phrase(goal)}.")

    def _other(self, output: Output, scores: np.ndarray, options: Options) -> Fact | None:
        if not (self.outputs.exclusive and output.holds):
            return Fact(output.concept, not output.holds)
        rivals = ranked(self.outputs, scores, options)[1:]
        return Fact(self.outputs.concepts[rivals[0]], True) if rivals else None

    def _contrast(self, seen: Seen, output: Output, scores: np.ndarray, options: Options) -> Contrast:
        assert options.why_not is not None
        number = unit(self.outputs, options.why_not, "why_not")
        rival = decide(self.outputs, scores, Options(output=number, legal=options.legal))
        if rival.holds:
            raise CemapError(f"why_not names {rival.concept}, which the network did choose. Name another output.")
        denied = self.conclusion(rival.concept, False)
        against, reasons_for = self.reasons(seen, denied), self.reasons(seen, Observation(denied.concept, True))
        verdict, text = self._judge(denied, against, reasons_for)
        legal = number in legal_units(self.outputs, options.legal)
        return Contrast(
            concept=rival.concept,
            score=rival.score,
            gap=output.score - rival.score,
            legal=legal,
            verdict=verdict,
            justifications=against,
            opposing=reasons_for,
            change=self.change(seen, Fact(rival.concept, True)),
            text=text if legal else f"{rival.concept} is not allowed here.",
        )

    def conflicts(self, seen: Seen) -> tuple[Conflict, ...]:
        observations = self.worlds.observations(seen.world)
        confident = [observations[n] for n in seen.surest_first() if seen.claims[n].probability >= CONFIDENT]
        return tuple(
            Conflict(tuple(seen.claims[number] for number in subset), proof.axioms)
            for subset in map(self._subset, self.reasoner.conflicts(confident))
            if (proof := self._proof_of(seen, subset, None))
        )

    def _search(self, world: int, conclusion: Observation, order: Subset | None) -> list[Subset]:
        observations = self.worlds.observations(world)
        ordered = [observations[number] for number in order] if order else observations
        return list(map(self._subset, self.reasoner.reasons(ordered, conclusion, MOST_SUBSETS)))

    def _subset(self, observations: Sequence[Observation]) -> Subset:
        """In order, so that one set of observations always reads the same, whatever their probabilities."""
        return tuple(sorted(self._numbers[observation.concept] for observation in observations))

    def _proof_of(self, seen: Seen, subset: Subset, conclusion: Observation | None) -> Justification | None:
        return self._proof(subset, seen.world & sum(1 << number for number in subset), conclusion)

    def _prove(self, subset: Subset, world: int, conclusion: Observation | None) -> Justification | None:
        observations = self.worlds.observations(world)
        return self.reasoner.justify([observations[number] for number in subset], conclusion)

    def _judge(
        self, said: Observation, supporting: Sequence[Reason], opposing: Sequence[Reason]
    ) -> tuple[Verdict, str]:
        if supporting and supporting[0].belief >= self.min_belief:
            return "justified", supporting[0].text
        opening = f"The network says that it {self._phrase(said)}, but"
        if opposing and opposing[0].belief >= self.min_belief:
            return "contradicted", f"{opening} what it saw implies the opposite. {opposing[0].text}"
        if supporting:
            return "unsupported", f"{opening} the best reason for that is doubtful. {supporting[0].text}"
        return "unsupported", f"{opening} nothing that it saw implies that."
