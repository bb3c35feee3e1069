"""Which of an ontology's rules apply to what an agent saw, and which actions they allow and justify."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cemap.explain.agents.rules import ActionRule, Rulebook
from cemap.explain.justifier import Justifier
from cemap.explain.reasons.seen import Seen, Subset
from cemap.logic import Concept, Observation, Ontology


@dataclass(frozen=True)
class Motive:
    rule: ActionRule
    grounds: list[Subset]  # the answers that show each way in which the rule's grounds hold, the most believable first


class Motives:
    """Actions go by their numbers."""

    def __init__(self, justifier: Justifier, ontology: Ontology) -> None:
        self._justifier = justifier
        self.actions = [justifier.conclusion(name, True).concept for name in justifier.outputs.concepts]
        self.rulebook = Rulebook(ontology, self.actions)

    def support(self, seen: Seen, concept: Concept, holds: bool = True) -> list[Subset]:
        """The minimal sets of answers that entail this and are believable enough, the best first."""
        justifier, settled = self._justifier, "entailed" if holds else "refuted"
        if self._verdict(seen, concept) not in (settled, "inconsistent"):
            return []
        found = Justifier.subsets(justifier, seen, Observation(concept, holds))
        return [subset for subset in found if seen.belief(subset) >= justifier.min_belief]

    def follows(self, seen: Seen, concept: Concept, holds: bool = True) -> bool:
        """Whether `support` finds anything. Where all the answers together are believable, any subset is."""
        sure = seen.belief(tuple(range(len(seen.claims)))) >= self._justifier.min_belief
        if sure and (verdict := self._verdict(seen, concept)) != "inconsistent":
            return verdict == ("entailed" if holds else "refuted")
        return bool(self.support(seen, concept, holds))

    def legal(self, seen: Seen) -> list[int]:
        """All but those that the ontology forbids."""
        tests = map(self.rulebook.legality.get, self.actions)
        return [number for number, test in enumerate(tests) if not (test and self.follows(seen, test, False))]

    def justifies(self, seen: Seen, action: int) -> bool:
        return self.follows(seen, self.actions[action])

    def motive(self, seen: Seen, action: int) -> Motive | None:
        """The rule for the action that applies, where a single one does. One with a goal comes first."""
        rules = sorted(self.rulebook.rules[self.actions[action]], key=lambda rule: rule.goal is None)
        applying = (rule for rule in rules if self.follows(seen, rule.condition))
        return next((Motive(rule, found) for rule in applying if (found := self.support(seen, rule.grounds))), None)

    def preferred(self, seen: Seen, actions: Iterable[int]) -> tuple[int, Motive] | None:
        """The first of these that a rule calls for."""
        called_for = (action for action in actions if self.justifies(seen, action))
        return next(((action, motive) for action in called_for if (motive := self.motive(seen, action))), None)

    def goals(self, seen: Seen, action: int) -> Iterator[str]:
        """Those that the action would serve, however urgent."""
        rules = self.rulebook.rules[self.actions[action]]
        return (rule.goal for rule in rules if rule.goal and self.follows(seen, rule.grounds))

    def _verdict(self, seen: Seen, concept: Concept) -> str:
        return self._justifier.reasoner.verdict(self._justifier.worlds.observations(seen.world), concept)
