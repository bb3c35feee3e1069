"""Orders a justification into steps that lead from the observations to the conclusion.

A step derives facts about the thing from known facts and as few rules as possible, and uses those rules up: the rest
of the proof goes through without them. The reasoner checks every step. What cannot be cut up in this way, such as a
proof by cases, is left as one last step.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cemap.logic.cores import shrink
from cemap.logic.effort import OutOfEffort
from cemap.logic.pruning import Rule, prune, rules_of
from cemap.logic.syntax import NOTHING, THING, Axiom, Concept, Not, negation, statements, walk
from cemap.logic.tableau import Tableau


@dataclass(frozen=True)
class Step:
    """`results` follow from `premises` and `rules`. The result of a contradiction is Nothing."""

    premises: tuple[Concept, ...]
    rules: tuple[Rule, ...]
    results: tuple[Concept, ...]


def steps(facts: Sequence[Concept], axioms: Sequence[Axiom], goal: Concept) -> list[Step]:
    """The facts and axioms must be a minimal set that entails `goal`."""
    impossible = [*facts, negation(goal)]
    tableau, rules = rules_of(axioms, impossible)
    try:
        rules = prune(tableau, rules, impossible)
        return _in_telling_order(_Planner(tableau, facts, rules, goal).plan())
    except OutOfEffort:
        return [Step(tuple(facts), tuple(rules), (goal,))]


class _Planner:
    def __init__(self, tableau: Tableau, facts: Sequence[Concept], rules: Sequence[Rule], goal: Concept) -> None:
        self.tableau, self.literal = tableau, tableau.encoding.literal
        self.known, self.rules, self.goal = list(facts), list(rules), goal

    def plan(self) -> list[Step]:
        planned = []
        while len(self.rules) > 1 and (step := next(self.candidates(), None)):
            planned.append(step)
            self.known += step.results
            self.rules = [rule for rule in self.rules if rule not in step.rules]
        return [*planned, self.step(self.rules, [self.goal])]

    def candidates(self) -> Iterator[Step]:
        """Best first: a rule applied forwards, a rule applied in any way, then several rules at once."""
        for rule in self.rules:
            if not isinstance(rule.sup, Not) and rule.sub != THING and self.follows(rule.sub, []):
                yield from self.using(rule, [*_facts(rule.sup), rule.sup])
        for rule in self.rules:
            if rule.sub != THING:
                yield from self.using(rule, [*_facts(rule.sup), *_facts(rule.sub)])
        sides = [side for rule in self.rules if rule.sub != THING for side in (rule.sub, rule.sup)]
        joint = []
        for fact in dict.fromkeys(fact for side in sides for fact in _facts(side)):
            if self.follows(fact, self.rules) and not self.follows(fact, []):
                used = self.fewest_rules(fact)
                if len(used) < len(self.rules) and self.finishes([fact], used):
                    joint.append((used, fact))
        for used, fact in sorted(joint, key=lambda pair: len(pair[0])):
            yield self.step(used, [fact])

    def using(self, rule: Rule, candidates: Sequence[Concept]) -> Iterator[Step]:
        facts = [
            fact for fact in dict.fromkeys(candidates) if self.follows(fact, [rule]) and not self.follows(fact, [])
        ]
        if facts and self.finishes(facts, [rule]):
            for fact in facts[::-1]:
                fewer = [other for other in facts if other != fact]
                facts = fewer if self.finishes(fewer, [rule]) else facts
            yield self.step([rule], facts)

    def step(self, rules: Sequence[Rule], results: Sequence[Concept]) -> Step:
        premises = self.known
        for fact in self.known:  # the oldest are dropped first, so that a step builds on the one before
            fewer = [other for other in premises if other != fact]
            if all(self.follows(result, rules, fewer) for result in results):
                premises = fewer
        rules = _outwards(premises, rules)
        mentioned = [part for rule in rules for side in (rule.sub, rule.sup) for part in statements(side)]
        places = {fact: place for place, part in reversed(list(enumerate(mentioned))) for fact in (part, Not(part))}
        return Step(tuple(sorted(premises, key=lambda fact: places.get(fact, -1))), tuple(rules), tuple(results))

    def follows(self, fact: Concept, rules: Sequence[Rule], known: Sequence[Concept] | None = None) -> bool:
        label = [*map(self.literal, self.known if known is None else known), -self.literal(fact)]
        return self.tableau.core(label, frozenset(rule.selector for rule in rules)) is not None

    def finishes(self, facts: Sequence[Concept], used: Sequence[Rule]) -> bool:
        return self.follows(self.goal, [rule for rule in self.rules if rule not in used], [*self.known, *facts])

    def fewest_rules(self, fact: Concept) -> list[Rule]:
        label = [*map(self.literal, self.known), -self.literal(fact)]
        selectors = [rule.selector for rule in self.rules]
        needed = shrink(selectors, lambda chosen: self.tableau.core(label, frozenset(chosen)), selectors)
        return [rule for rule in self.rules if rule.selector in needed]


def _facts(concept: Concept) -> list[Concept]:
    return [fact for part in statements(concept) for fact in (part, Not(part))] if concept != NOTHING else []


def _outwards(premises: Sequence[Concept], rules: Sequence[Rule]) -> list[Rule]:
    """Each rule starts from something in the premises or in an earlier rule, where it can."""
    seen, remaining, ordered = set(walk(*premises)) - {THING}, list(rules), []
    while remaining:
        rule = max(remaining, key=lambda rule: (rule.sub in seen, not seen.isdisjoint(walk(*rule.axiom.operands))))
        remaining.remove(rule)
        ordered.append(rule)
        seen.update(set(walk(rule.sub, rule.sup)) - {THING})
    return ordered


def _in_telling_order(planned: Sequence[Step]) -> list[Step]:
    """Each line of argument is told whole. Steps that rule something out wait, to be told together."""
    source = {result: step for step in planned[:-1] for result in step.results}
    told: list[Step] = []

    def prepare(step: Step) -> None:
        earlier = [source[premise] for premise in step.premises if premise in source]
        for other in earlier:
            if other not in told:
                prepare(other)
                if not isinstance(other.results[0], Not) and other not in told:
                    told.append(other)
        told.extend(other for other in dict.fromkeys(earlier) if other not in told)

    prepare(planned[-1])
    return [*told, planned[-1]]
