"""The justifier for a network that chooses actions: the same verdicts, with legal actions, motives and causes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.explain.agents.motives import Motives
from cemap.explain.agents.sentences import Sentences
from cemap.explain.agents.wording import Wording, labelled_for_proofs
from cemap.explain.explanation import Cause, Change, Claim, Decision, Explanation, Fact, Output, Reason
from cemap.explain.justifier import NO_PROOF, Justifier
from cemap.explain.options import PLAIN, Options, ranked, unit
from cemap.explain.reasons.ranking import Reliance
from cemap.explain.reasons.seen import Seen, Subset
from cemap.logic import Observation, Ontology
from cemap.logic.syntax import Not, all_of
from cemap.networks.outputs import Outputs

_TRUTHS = {True: True, False: False, "1": True, "0": False}


class AgentJustifier(Justifier):
    reasons_shown = 1  # the others are mostly other ways of showing that nothing was more urgent

    def __init__(self, ontology: Ontology, outputs: Outputs, concepts: Sequence[str], min_belief: float) -> None:
        super().__init__(labelled_for_proofs(ontology, outputs.concepts, concepts), outputs, concepts, min_belief)
        self._parse = lru_cache(maxsize=4096)(ontology.parse)
        self.motives = Motives(self, ontology)
        self._wording = Wording(ontology, concepts, self.motives.rulebook.classes)

    def explain(
        self,
        scores: np.ndarray,
        probabilities: Sequence[float],
        options: Options = PLAIN,
        *,
        brief: bool = False,
        reliance: Reliance | None = None,
    ) -> Explanation:
        """`reliance` is not used: it is not measured for agents."""
        seen = self.see(probabilities)
        legal = self.motives.legal(seen) if options.legal is None else options.legal
        stuck = options.legal is None and not legal  # a finished game, or a misreading: the network still has a choice
        options = replace(options, legal=None if stuck else legal)
        measure = "Q-value" if self.outputs.values == "q_values" else "probability"
        sentences = Sentences(self.motives, self._wording, seen, scores, ranked(self.outputs, scores, options), measure)
        explanation = super().explain(scores, probabilities, options, brief=brief)
        explanation = replace(explanation, decision=self._decision(sentences))
        if brief:
            return explanation
        if options.explored is not None:
            return self._explored(explanation, sentences, options)
        if contrast := explanation.contrast:
            text = sentences.why_not(self._number(contrast.concept), contrast.verdict, contrast.justifications)
            explanation = replace(explanation, contrast=replace(contrast, text=text))
        if not explanation.output.holds:
            action = self._number(explanation.output.concept)
            return replace(explanation, text=sentences.why_not(action, explanation.verdict, explanation.justifications))
        explanation = self._worded(explanation, sentences, self._known(options.truth or {}))
        return (
            replace(explanation, text=f"It saw no action that is allowed. {explanation.text}") if stuck else explanation
        )

    def subsets(self, seen: Seen, conclusion: Observation) -> list[Subset]:
        """Believable reasons that show the rule at work come first: a win is not to be cited as a block."""
        found = super().subsets(seen, conclusion)
        if len(found) < 2 or not conclusion.holds or conclusion.concept not in self.motives.actions:
            return found
        motive = self.motives.motive(seen, self.motives.actions.index(conclusion.concept))

        def shows_the_rule(subset: Subset) -> bool:
            believable = seen.belief(subset) >= self.min_belief
            return believable and any(set(grounds) <= set(subset) for grounds in (motive.grounds if motive else ()))

        return sorted(found, key=shows_the_rule, reverse=True)

    def worded(self, seen: Seen, subset: Subset, conclusion: Observation, brief: bool = False) -> Reason | None:
        if not (proof := NO_PROOF if brief else self._proof_of(seen, subset, conclusion)):
            return None
        claims = tuple(seen.claims[number] for number in subset)
        text = "" if brief else self._reason_text(seen, claims, conclusion)
        return Reason(claims, proof.axioms, seen.belief(subset), text, proof.steps)

    def aim(self, other: Fact) -> Observation:
        """A state in which the action is allowed and the episode goes on, as well as a reason for it."""
        conclusion, rulebook = self.conclusion(other.concept, other.holds), self.motives.rulebook
        demands = [rulebook.legality.get(conclusion.concept), rulebook.terminal and Not(rulebook.terminal)]
        if not (conclusion.holds and any(demands)):
            return conclusion
        return Observation(all_of((conclusion.concept, *filter(None, demands))), True)

    def change(self, seen: Seen, other: Fact | None) -> Change | None:
        if (change := super().change(seen, other)) is None:
            return None
        action = self.conclusion(change.output.concept, True).concept
        reason = f"a reason {'to' if change.output.holds else 'not to'} {self._wording.do(action)}"
        if change.observations:
            text = f"Had it {self._wording.seen(change.observations)}, it would have had {reason}."
        elif self.motives.follows(seen, action, change.output.holds):
            text = f"What it saw is already {reason}."
        else:
            text = f"Had it been sure of what it saw, it would have had {reason}."
        return replace(change, text=text)

    def _reason_text(self, seen: Seen, claims: Sequence[Claim], conclusion: Observation) -> str:
        """Where goals are ranked, what rules out a legal action is a more urgent goal, not the claims one by one."""
        motives, wording = self.motives, self._wording
        reason = f"a reason {'to' if conclusion.holds else 'not to'} {wording.do(conclusion.concept)}"
        if not conclusion.holds and motives.rulebook.has_several_goals:
            legal = motives.legal(seen)
            others = [action for action in legal if motives.actions[action] != conclusion.concept]
            if others != legal and (found := motives.preferred(seen, others)) and (goal := found[1].rule.goal):
                return f"The rules prefer to {wording.do(motives.actions[found[0]])}, {goal}. That is {reason}."
        return f"It {wording.saw(claims)}, which is {reason}."

    def _decision(self, sentences: Sentences) -> Decision:
        names, (chosen, *others) = self.outputs.concepts, sentences.ranking
        return Decision(
            scores={names[number]: float(sentences.scores[number]) for number in sentences.ranking},
            gap=float(sentences.scores[chosen] - sentences.scores[others[0]]) if others else None,
        )

    def _explored(self, explanation: Explanation, sentences: Sentences, options: Options) -> Explanation:
        assert options.explored is not None
        assert explanation.decision
        action = unit(self.outputs, options.explored, "explored")
        if options.output is not None or options.why_not is not None:
            raise CemapError("An action drawn at random has no reasons to compare. Leave out output and why_not.")
        return replace(
            explanation,
            output=Output(self.outputs.concepts[action], True, float(sentences.scores[action])),
            verdict="unsupported",
            justifications=(),
            opposing=(),
            change=None,
            text=sentences.explored(action),
            decision=replace(explanation.decision, cause="exploration"),
        )

    def _worded(self, explanation: Explanation, sentences: Sentences, truth: Mapping[str, bool]) -> Explanation:
        assert explanation.decision
        seen, names, reason = sentences.seen, self.outputs.concepts, next(iter(explanation.justifications), None)
        wrong = tuple(claim for claim in seen.claims if truth.get(claim.concept) == (not claim.holds))
        # What the rules call for in the true state. Where that is not known, the mappers' answers stand in.
        actual = self.see([float(truth.get(claim.concept, claim.holds)) for claim in seen.claims])
        called_for = self._called_for(actual, sentences.ranking) if truth else []
        if by_oracle := names[sentences.chosen] in truth:
            better = [action for action in sentences.ranking if truth.get(names[action])]
            bad = not truth[names[sentences.chosen]]
        else:
            better, bad = called_for, bool(called_for) and sentences.chosen not in called_for
        cause: Cause | None = "bad_choice" if bad and any(concept in truth for concept in self.concepts) else None
        decision = replace(explanation.decision, misread=wrong, right=truth.get(names[sentences.chosen]))
        closing = sentences.gap()
        if wrong and self._mattered(wrong, reason, sentences, called_for):
            cause, opening = "misreading", sentences.misread(wrong)
        elif reason and explanation.verdict == "justified":
            opening = sentences.intended(reason)
            decision = replace(
                decision,
                beliefs=sentences.beliefs(reason),
                goal=sentences.motive.rule.goal if sentences.motive else None,
            )
        else:
            opening, closing = sentences.unjustified(reason), sentences.departure(decision.right)
        whole = not wrong and all(concept in truth for concept in self.concepts)
        well_read = None if cause != "bad_choice" else "the state" if whole else "what is known to matter"
        closing = sentences.mistake(better, well_read, by_oracle) if bad else closing
        return replace(explanation, text=f"{opening} {closing}", decision=replace(decision, cause=cause))

    def _mattered(
        self, wrong: Sequence[Claim], reason: Reason | None, sentences: Sentences, called_for: list[int]
    ) -> bool:
        """Whether the reason cites a misreading, or the rules would have called for other actions without them."""
        cited = reason is not None and not set(wrong).isdisjoint(reason.observations)
        return cited or called_for != self._called_for(
            self.see([*map(float, (c.holds for c in sentences.seen.claims))]), sentences.ranking
        )

    def _called_for(self, seen: Seen, actions: Sequence[int]) -> list[int]:
        return [action for action in actions if self.motives.justifies(seen, action)]

    def _known(self, truth: Mapping[str, Any]) -> dict[str, bool]:
        """By the bundle's own names. A row of samples.csv will do."""
        names = {self._parse(name): name for name in (*self.concepts, *self.outputs.concepts)}
        known = {}
        for key, value in truth.items():
            value = value.item() if getattr(value, "ndim", None) == 0 else value
            if key == "file" or value is None or (isinstance(value, float) and np.isnan(value)) or str(value) == "":
                continue
            if not isinstance(value, str | int | float) or value not in _TRUTHS:
                raise CemapError(f"truth gives {value!r:.60} for {key}. Give True, False or None for each concept.")
            if name := names.get(self._parse(str(key))):
                known[name] = _TRUTHS[value]
        return known

    def _number(self, action: str) -> int:
        return self.outputs.concepts.index(action)
