"""From mapper probabilities to an explanation.

Asserting every thresholded observation fails, because a network drops what it does not need and so some mappers
guess. Instead each mapper offers its likelier answer, and a reason is a minimal consistent subset of those that leads
to the output. Its belief is the probability that they are all true. A reason with a belief above one half can hold
only likelier answers, so none is missed.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.explain.explanation import Change, Conflict, Contrast, Explanation, Fact, Output, Reason, Rule, Verdict
from cemap.explain.options import PLAIN, Options, decide, legal_units, ranked, unit
from cemap.explain.reasons.changes import changed_world, reversal_costs
from cemap.explain.reasons.knowledge import Knowledge, SoftRule
from cemap.explain.reasons.pooling import pooled_rules
from cemap.explain.reasons.ranking import Grounds, Ranking, Reliance
from cemap.explain.reasons.seen import Columns, Seen, Subset, bits_of, numbers_in
from cemap.explain.reasons.wording import rule_lines, summary
from cemap.labels.attributes import Attribute, attributes_for
from cemap.logic import Justification, Observation, Ontology, phrase
from cemap.logic.english.phrases import statement
from cemap.logic.marks import is_marked
from cemap.logic.syntax import asserted
from cemap.networks.outputs import Outputs
from cemap.rules.learning.record import Record, answers_of

MIN_BELIEF = 0.5
CONFIDENT = 0.9  # an explanation reports conflicts only among observations this probable
RIVALS = 4  # the network's next choices, which must not fit the answers better than its output does
NO_PROOF = Justification((), (), "")


def require_finite(scores: np.ndarray, probabilities: Sequence[float]) -> None:
    if not math.isfinite(sum(probabilities) + np.sum(scores)):
        raise CemapError("The network or a mapper gave NaN or infinity. Check the scale of the input's values.")


class Justifier:
    reasons_shown = 3

    def __init__(
        self,
        ontology: Ontology,
        outputs: Outputs,
        concepts: Sequence[str],
        min_belief: float,
        attributes: Sequence[Attribute] = (),
        record: Record | None = None,
    ) -> None:
        """`record` holds the held-out inputs on which soft axioms are measured."""
        self.ontology, self.outputs, self.concepts, self.min_belief = ontology, outputs, tuple(concepts), min_belief
        self._targets = {name: ontology.parse(name) for name in outputs.concepts}
        parsed = [ontology.parse(name) for name in concepts]
        self.knowledge = knowledge = Knowledge(ontology, parsed, list(self._targets.values()))
        self.worlds = knowledge.soft or knowledge.hard
        self.reasoner, self.has_knowledge = knowledge.hard.reasoner, knowledge.has_axioms or not knowledge.rules
        self.columns = self._columns(attributes_for(concepts, attributes))
        self.see, self.joined = self.columns.see, self.columns.joined
        self._record = record = record.ordered(concepts) if record else None
        self._ranking = Ranking(knowledge, self.columns, record, outputs.kind == "multiclass", min_belief)
        self._complete = self.worlds.reasoner.complete_for([*self._targets.values(), *parsed])
        self._soft = {ontology.show(axiom): is_marked(axiom, "learned") for axiom in knowledge.soft_axioms}
        self._proof = lru_cache(maxsize=4096)(self._prove)
        self._reason = lru_cache(maxsize=4096)(self._word)
        self._numbers = {concept: number for number, concept in enumerate(concepts)}
        self._statement = lru_cache(maxsize=4096)(
            lambda held, subset: statement(ontology, self.worlds.observations(held, subset))
        )
        self._phrase = lru_cache(maxsize=4096)(lambda observation: phrase(ontology, observation))

    def explain(
        self,
        scores: np.ndarray,
        probabilities: Sequence[float],
        options: Options = PLAIN,
        *,
        brief: bool = False,
        reliance: Reliance | None = None,
    ) -> Explanation:
        """`scores` are the network's, and `probabilities` are the mappers', in the order of `concepts`.

        A `brief` explanation is for counting: it has no proofs, conflicts or change.
        """
        require_finite(scores, probabilities)
        seen, output = self.see(probabilities), decide(self.outputs, scores, options)
        said = self.conclusion(output.concept, output.holds)
        supporting, is_relied_on = self.reasons(seen, said, brief), True
        if reliance and supporting:
            supporting, is_relied_on = self._with_effects(seen, supporting, reliance)
        # Consistent observations that entail the output hold neither a conflict nor a proof against it.
        consistent = not self.knowledge.hard.obstacle(seen.world, None)
        is_settled = consistent and supporting and supporting[0].support is None
        opposing = () if is_settled else self.reasons(seen, Observation(said.concept, not said.holds), brief)
        verdict, text = self._judge(said, supporting, opposing)
        if verdict == "contradicted" and opposing[0].support is None and self._fits_best(seen, output, scores):
            fits = f"The network says that it {self._phrase(said)}. No other output fits what it saw better"
            verdict, text = "unsupported", f"{fits}, but one reading is against it. {opposing[0].text}"
        if verdict == "justified" and not is_relied_on:
            text += " The network hardly relies on this."
        return Explanation(
            output=output,
            verdict=verdict,
            complete=self._complete,
            observations=self.columns.readings(probabilities),
            justifications=supporting,
            opposing=opposing,
            conflicts=() if consistent or brief else self.conflicts(seen),
            change=None if brief else self.change(seen, self._other(output, scores, options)),
            contrast=None if options.why_not is None else self._contrast(seen, output, scores, options),
            text=text,
        )

    def conclusion(self, output: str, holds: bool) -> Observation:
        return Observation(self._targets[output], holds)

    def subsets(self, seen: Seen, conclusion: Observation) -> list[Subset]:
        """The answers that each reason for the conclusion cites, the best reason first."""
        return self._ranking.ranked(seen, conclusion)

    def reasons(self, seen: Seen, conclusion: Observation, brief: bool = False) -> tuple[Reason, ...]:
        subsets = self.subsets(seen, conclusion)[: self.reasons_shown]
        return tuple(filter(None, (self.worded(seen, subset, conclusion, brief) for subset in subsets)))

    def worded(self, seen: Seen, subset: Subset, conclusion: Observation, brief: bool = False) -> Reason | None:
        """The reason that cites these answers. None if it cannot be proved within the limit on effort."""
        grounds = self._ranking.grounds(seen, subset, conclusion)
        reason = self._reason(subset, seen.world & bits_of(subset), conclusion, grounds, brief)
        claims = tuple(seen.claims[number] for number in subset)
        return reason and replace(reason, observations=claims, belief=seen.belief(subset))

    def conflicts(self, seen: Seen, least: float = CONFIDENT) -> tuple[Conflict, ...]:
        hard = self.knowledge.hard
        confident = [number for number in seen.surest_first() if seen.claims[number].probability >= least]
        return tuple(
            Conflict(tuple(seen.claims[number] for number in subset), proof.axioms)
            for subset in map(
                hard.subset, self.reasoner.conflicts([*hard.given, *hard.observations(seen.world, confident)])
            )
            if (proof := self._proof_of(seen, subset, None))
        )

    def change(self, seen: Seen, other: Fact | None) -> Change | None:
        """Starts from the answers made consistent, so that a mapper's stray guess is not part of the change."""
        costs = reversal_costs(seen)
        if other is None or (start := self.knowledge.hard.nearest(seen.world, costs, None)) is None:
            return None
        goal = self.conclusion(other.concept, other.holds)
        rules = [rule for rule in self._ranking.rules_for(goal) if rule.holds == other.holds]
        if (found := changed_world(self.knowledge, rules, seen, start, costs, self.aim(other))) is None:
            return None
        end, is_proof = found
        changed = numbers_in(start ^ end)
        replaced = {seen.groups[number] for number in numbers_in(end & ~start & self.columns.categories)}
        stated = [number for number in changed if end >> number & 1 or seen.groups[number] not in replaced]
        then = f"{'it' if is_proof else 'as a rule it'} {self._phrase(goal)}"
        if changed:
            text = f"If instead {self._statement(end & bits_of(stated), tuple(stated))}, then {then}."
        elif start != seen.world:
            text = f"What it saw conflicts. If the doubtful part is wrong, then {then}."
        elif any(seen.belief(subset) >= self.min_belief for subset in self.subsets(seen, goal)[:1]):
            met = "already implies that" if is_proof else "also meets a rule by which"
            text = f"What it saw {met} it {self._phrase(goal)}."
        else:
            text = f"If its doubtful readings are right, then {then}."
        return Change(other, tuple(Fact(self.concepts[number], bool(end >> number & 1)) for number in changed), text)

    def aim(self, other: Fact) -> Observation:
        """What a change must bring about."""
        return self.conclusion(other.concept, other.holds)

    def rule_lines(self) -> list[str]:
        return rule_lines(self.knowledge, self._record)

    def rule_figures(self, labels: Mapping[str, np.ndarray], scores: np.ndarray) -> dict[str, Any] | None:
        """The audit's `rules`. `labels` has floats for each concept, NaN where unlabelled, for the rows of `scores`."""
        if not self.knowledge.soft_axioms:
            return None
        columns = {name: labels.get(name, np.full(len(scores), np.nan)) for name in self.concepts}
        record = Record.of(columns, answers_of(scores, self.outputs.exclusive))
        return pooled_rules(self.knowledge, record, self.outputs.exclusive)

    def _columns(self, attributes: Sequence[Attribute]) -> Columns:
        flags = {self.concepts.index(each.concepts[0]) for each in attributes if each.is_flag}
        exclusive = [] if self.outputs.kind == "action" else list(self.knowledge.exclusive_groups(flags))
        columns = Columns(self.concepts, attributes, exclusive)
        for group in columns.groups:
            if bits_of(group.members) & columns.pairs:
                self.knowledge.assume_opposites(*group.members)
        return columns

    def _with_effects(
        self, seen: Seen, reasons: Sequence[Reason], reliance: Reliance
    ) -> tuple[tuple[Reason, ...], bool]:
        by_subset = {tuple(self._numbers[claim.concept] for claim in reason.observations): reason for reason in reasons}
        order, is_relied_on, effects = self._ranking.relied_on_first(seen, list(by_subset), reliance)
        claims = {n: replace(seen.claims[n], effect=effect) for n, effect in effects.items()}
        ranked_reasons = (replace(by_subset[each], observations=tuple(claims[n] for n in each)) for each in order)
        return tuple(ranked_reasons), is_relied_on or not order[0]

    def _fits_best(self, seen: Seen, output: Output, scores: np.ndarray) -> bool:
        """A class that needs many observations will often have one misread, and so would any other class."""
        if self.outputs.kind != "multiclass" or not output.holds:
            return False
        rivals = [self.outputs.concepts[number] for number in np.argsort(-scores, kind="stable")[1 : RIVALS + 1]]
        hard, costs = self.knowledge.hard, reversal_costs(seen)
        distance = hard.distance(seen.world, costs, self.conclusion(output.concept, True))
        return all(hard.distance(seen.world, costs, self.conclusion(rival, True)) > distance for rival in rivals)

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
        if verdict == "justified" and against[0].rules and self.outputs.exclusive:  # the rule is for another output
            text = f"It {self._phrase(denied)}. {text}"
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

    def _word(self, subset: Subset, held: int, conclusion: Observation, grounds: Grounds, brief: bool) -> Reason | None:
        """All of a reason that does not depend on the probabilities."""
        reason = Reason((), (), 0, "")
        if grounds.kind == "soft":
            precision = grounds.right / grounds.support if grounds.support else None
            reason = replace(reason, precision=precision, support=grounds.support)
        if brief:
            return reason
        if isinstance(rule := grounds.by, SoftRule):
            worlds = self.knowledge.worlds_of([rule.axiom])
            conclusion = self.conclusion(self.outputs.concepts[rule.unit], rule.holds)
        else:
            worlds = (grounds.kind == "definition" and conclusion.holds and self.knowledge.by_definition) or rule
        observations = worlds.observations(held, subset)
        if (proof := worlds.reasoner.justify([*observations, *worlds.given], conclusion)) is None:
            return None
        assumed = [each for each in worlds.given if each in proof.observations]
        reason = replace(
            reason,
            axioms=proof.axioms,
            steps=proof.steps,
            rules=tuple(Rule(a, "learned" if self._soft[a] else "soft") for a in proof.axioms if a in self._soft),
            assumptions=tuple(self.ontology.show(asserted(each)) for each in assumed),
        )
        declared = [each for each in assumed if each in self.knowledge.given]
        return replace(reason, text=summary(self.ontology, proof, observations, conclusion, declared, reason))

    def _proof_of(self, seen: Seen, subset: Subset, conclusion: Observation | None) -> Justification | None:
        return self._proof(subset, seen.world & bits_of(subset), conclusion)

    def _prove(self, subset: Subset, world: int, conclusion: Observation | None) -> Justification | None:
        worlds = self.worlds if conclusion else self.knowledge.hard
        return worlds.reasoner.justify([*worlds.observations(world, subset), *worlds.given], conclusion)

    def _judge(
        self, said: Observation, supporting: Sequence[Reason], opposing: Sequence[Reason]
    ) -> tuple[Verdict, str]:
        if supporting and supporting[0].belief >= self.min_belief:
            return "justified", supporting[0].text
        opening = f"The network says that it {self._phrase(said)}, but"
        if opposing and opposing[0].belief >= self.min_belief:
            against = "implies the opposite" if opposing[0].support is None else "usually gives another output"
            return "contradicted", f"{opening} what it saw {against}. {opposing[0].text}"
        if supporting:
            return "unsupported", f"{opening} the best reason for that is doubtful. {supporting[0].text}"
        lack = "nothing that it saw implies that" if self.has_knowledge else "no rule for that fits what it saw"
        return "unsupported", f"{opening} {lack}."
