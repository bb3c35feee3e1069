"""What an ontology says of an agent: the rules for each action, their goals, and when an action is legal."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cemap.logic import Concept, Ontology
from cemap.logic.english.words import words
from cemap.logic.names import local_name
from cemap.logic.reasoning.inclusions import inclusions
from cemap.logic.syntax import And, Class, Or

LEGAL_SUFFIX = "IsLegal"
TERMINAL = "TerminalState"
GOAL = re.compile(r"(?:has a reason )?(to .+)")
RULE = re.compile(r"(?:is covered by )?(rule \S+)")


@dataclass(frozen=True)
class ActionRule:
    condition: Concept  # enough for the action
    grounds: Concept  # the part of it that the goal rests on, which leaves out that nothing is more urgent
    goal: str | None  # "to stop O's line"
    name: str | None  # "rule 3"


class Rulebook:
    def __init__(self, ontology: Ontology, actions: Sequence[Concept]) -> None:
        self._ontology = ontology
        self._conditions: dict[Concept, list[Concept]] = defaultdict(list)
        self._parents: dict[Concept, list[Concept]] = defaultdict(list)
        for axiom in ontology.axioms:
            for sub, sup in inclusions(axiom):
                for option in parts(sub, Or):
                    self._conditions[sup].append(option)
                    self._parents[option] += parts(sup, And)
        self.rules = {action: tuple(self._rules(action, {action})) for action in actions}
        self.legality = {action: legal for action in actions if (legal := self._legality(action))}
        self.terminal = self._named(TERMINAL)  # the states in which nothing is left to do

    @property
    def has_several_goals(self) -> bool:
        return len({rule.goal for rules in self.rules.values() for rule in rules if rule.goal}) > 1

    @property
    def classes(self) -> set[Concept]:
        """Those that stand for actions, rules, goals or legality, and not for anything that can be seen."""
        conditions = {rule.condition for rules in self.rules.values() for rule in rules}
        return {*self.rules, *conditions, *self.legality.values(), *filter(self.is_goal, self._ontology.classes)}

    def is_goal(self, concept: Concept) -> bool:
        return self._match(GOAL, concept) is not None

    def _rules(self, concept: Concept, seen: set[Concept]) -> Iterator[ActionRule]:
        for condition in self._conditions[concept]:
            if condition in seen:
                continue
            seen.add(condition)
            rule = self._rule(condition)
            # A class with no goal of its own, such as Attack for Win and Fork, gives way to its rules if they have one.
            gathered = [*self._rules(condition, seen)] if rule.goal in (None, self._goal(concept)) else []
            yield from gathered if any(inner.goal not in (None, rule.goal) for inner in gathered) else [rule]

    def _rule(self, condition: Concept) -> ActionRule:
        name = self._match(RULE, condition)
        for grounds in (*parts(condition, And), condition):
            if goal := self._goal(grounds):
                return ActionRule(condition, grounds, goal, name)
        return ActionRule(condition, condition, None, name)

    def _goal(self, concept: Concept) -> str | None:
        """The nearest one among the concept and its stated superclasses."""
        found = [concept]
        for each in found:
            if goal := self._match(GOAL, each):
                return goal
            found += [parent for parent in self._parents[each] if isinstance(parent, Class) and parent not in found]
        return None

    def _match(self, pattern: re.Pattern[str], concept: Concept) -> str | None:
        match = isinstance(concept, Class) and pattern.fullmatch(words(concept, self._ontology.names))
        return match[1] if match else None

    def _legality(self, action: Concept) -> Concept | None:
        return self._named(local_name(action.iri) + LEGAL_SUFFIX) if isinstance(action, Class) else None

    def _named(self, name: str) -> Concept | None:
        return next((each for each in self._ontology.names.matches(Class, name) if isinstance(each, Class)), None)


def parts(concept: Concept, connective: type[And | Or]) -> tuple[Concept, ...]:
    if not isinstance(concept, connective):
        return (concept,)
    return tuple(part for operand in concept.operands for part in parts(operand, connective))
