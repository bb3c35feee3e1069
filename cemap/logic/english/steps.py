"""Orders a justification into steps that lead from the observations to the conclusion.

A step derives facts about the thing from known facts and as few rules as possible, and uses those rules up: the rest
of the proof goes through without them. The reasoner checks every step. Where no rule applies, the
opposite of the conclusion is supposed and led to a contradiction. What still cannot be cut up is one last step.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, starmap

from cemap.logic.english.pruning import UsedAxiom, prune, rules_of
from cemap.logic.reasoning.cores import shrink
from cemap.logic.reasoning.effort import OutOfEffort
from cemap.logic.reasoning.tableau import Tableau
from cemap.logic.syntax import NOTHING, THING, Axiom, Class, Concept, Not, all_of, negation, statements, walk


@dataclass(frozen=True, eq=False)
class Inference:
    """`results` follow from `premises` and `rules`, unless they are only `supposed`. Nothing is a contradiction."""

    premises: tuple[Concept, ...]
    rules: tuple[UsedAxiom, ...]
    results: tuple[Concept, ...]
    supposed: bool = False


def steps(facts: Sequence[Concept], axioms: Sequence[Axiom], goal: Concept) -> list[Inference]:
    """The facts and axioms must be a minimal set that entails `goal`."""
    impossible = [*facts, negation(goal)]
    rules: list[UsedAxiom] = []
    try:
        tableau, rules = rules_of(axioms, impossible)
        rules = prune(tableau, rules, impossible)
        return _in_telling_order(_Planner(tableau, facts, rules, goal).plan())
    except OutOfEffort:
        return [Inference(tuple(facts), tuple(rules), (goal,))]


class _Planner:
    def __init__(self, tableau: Tableau, facts: Sequence[Concept], rules: Sequence[UsedAxiom], goal: Concept) -> None:
        self.tableau, self.literal = tableau, tableau.encoding.literal
        self.known = {self.literal(fact): fact for fact in facts}
        self.rules, self.goal = list(rules), goal
        self.answers: dict[tuple[frozenset[int], frozenset[int]], bool] = {}

    def plan(self) -> list[Inference]:
        planned = []
        while len(self.rules) > 1:
            step = self.single() or self.joint() or self.supposition()
            if step is None:
                break
            planned.append(step)
            self.known |= {self.literal(result): result for result in step.results}
            self.rules = [rule for rule in self.rules if rule not in step.rules]
            self.goal = NOTHING if step.supposed else self.goal
        return [*planned, self.step(self.rules, [self.goal])]

    def single(self) -> Inference | None:
        """One rule, applied forwards if possible. "No A is a B" waits, since it makes the best ending."""
        rules = sorted((rule for rule in self.rules if rule.sub != THING), key=_excludes)
        applicable = [rule for rule in rules if self.follows(rule.sub, [], self.known)]
        attempts = chain(
            ((rule, _facts(rule.sup)) for rule in applicable if not isinstance(rule.sup, Not)),
            ((rule, _facts(rule.sup) + _facts(rule.sub)) for rule in rules),
            ((rule, [rule.sup]) for rule in applicable),
        )
        return next(filter(None, starmap(self.using, attempts)), None)

    def joint(self) -> Inference | None:
        """The fewest rules that give a fact together, as when they speak of a related thing."""
        sides = [side for rule in self.rules if rule.sub != THING for side in (rule.sub, rule.sup)]
        options = []
        for fact in dict.fromkeys(fact for side in sides for fact in _facts(side)):
            if self.is_new(fact, self.rules):
                used = self.fewest_rules(fact)
                if len(used) < len(self.rules) and self.finishes([fact], used):
                    options.append((used, [fact]))
        return self.step(*min(options, key=lambda option: len(option[0]))) if options else None

    def supposition(self) -> Inference | None:
        """The opposite of the goal, if a rule then applies."""
        opposite = negation(self.goal)
        trial = _Planner(self.tableau, [*self.known.values(), opposite], self.rules, NOTHING)
        return Inference((), (), (opposite,), supposed=True) if self.goal != NOTHING and trial.single() else None

    def using(self, rule: UsedAxiom, candidates: Sequence[Concept]) -> Inference | None:
        facts = [fact for fact in dict.fromkeys(candidates) if self.is_new(fact, [rule])]
        if not facts or not self.finishes(facts, [rule]):
            return None
        for fact in facts[::-1]:
            fewer = [other for other in facts if other is not fact]
            if fewer and self.finishes(fewer, [rule]):
                facts = fewer
        return self.step([rule], facts)

    def step(self, rules: Sequence[UsedAxiom], results: Sequence[Concept]) -> Inference:
        # The newest facts are kept if there is a choice, so that a step builds on the one before.
        newest_first, selectors = list(self.known)[::-1], frozenset(rule.selector for rule in rules)
        denial = -self.literal(all_of(tuple(results)))

        def test(known: list[int]) -> list[int] | None:
            return self.tableau.core([*known, denial], selectors)

        premises = [self.known[literal] for literal in shrink(newest_first, test, test(newest_first) or ())]
        if len(rules) > 1:  # what things are, then what that keeps apart, and last the rule that gives the result
            rules = sorted(_outwards(premises, rules), key=lambda rule: (rule.sup in results, _excludes(rule)))
        mentioned = [part for rule in rules for side in (rule.sub, rule.sup) for part in statements(side)]
        places = {abs(self.literal(part)): place for place, part in reversed(list(enumerate(mentioned)))}
        premises.sort(key=lambda fact: places.get(abs(self.literal(fact)), -1))
        return Inference(tuple(premises), tuple(rules), tuple(results))

    def follows(self, fact: Concept, rules: Sequence[UsedAxiom], known: Iterable[int]) -> bool:
        label, selectors = key = frozenset([*known, -self.literal(fact)]), frozenset(rule.selector for rule in rules)
        if key not in self.answers:
            self.answers[key] = self.tableau.core(sorted(label), selectors) is not None
        return self.answers[key]

    def is_new(self, fact: Concept, rules: Sequence[UsedAxiom]) -> bool:
        if self.literal(fact) in self.known or -self.literal(fact) in self.known:
            return False
        return self.follows(fact, rules, self.known) and not self.follows(fact, [], self.known)

    def finishes(self, facts: Sequence[Concept], used: Sequence[UsedAxiom]) -> bool:
        remaining = [rule for rule in self.rules if rule not in used]
        return self.follows(self.goal, remaining, [*self.known, *map(self.literal, facts)])

    def fewest_rules(self, fact: Concept) -> list[UsedAxiom]:
        label = [*self.known, -self.literal(fact)]
        selectors = [rule.selector for rule in self.rules]
        needed = shrink(selectors, lambda chosen: self.tableau.core(label, frozenset(chosen)), selectors)
        return [rule for rule in self.rules if rule.selector in needed]


def _excludes(rule: UsedAxiom) -> bool:
    return isinstance(rule.sub, Class) and isinstance(rule.sup, Not) and isinstance(rule.sup.operand, Class)


def _facts(concept: Concept) -> list[Concept]:
    return [fact for part in statements(concept) for fact in (part, Not(part))] if concept != NOTHING else []


def _outwards(premises: Sequence[Concept], rules: Sequence[UsedAxiom]) -> list[UsedAxiom]:
    """Each rule starts from something in the premises or in an earlier rule, where it can."""
    seen, remaining, ordered = set(walk(*premises)) - {THING}, list(rules), []
    while remaining:
        rule = max(remaining, key=lambda rule: (rule.sub in seen, not seen.isdisjoint(walk(*rule.axiom.operands))))
        remaining.remove(rule)
        ordered.append(rule)
        seen.update(set(walk(rule.sub, rule.sup)) - {THING})
    return ordered


def _in_telling_order(planned: Sequence[Inference]) -> list[Inference]:
    """Each line of argument is told whole, a supposition's first. Kinds that are ruled out are told together."""
    source = {result: step for step in planned[:-1] for result in step.results}
    told = [step for step in planned if step.supposed]
    hypothetical = set(told)
    for step in planned:
        if any(source.get(premise) in hypothetical for premise in step.premises):
            hypothetical.add(step)

    def prepare(step: Inference) -> None:
        earlier = list(dict.fromkeys(source[premise] for premise in step.premises if premise in source))
        for other in sorted(earlier, key=lambda other: other not in hypothetical):
            if other not in told:
                prepare(other)
                if other.results != (Not(other.rules[0].sub),) or not isinstance(other.rules[0].sub, Class):
                    told.append(other)
        told.extend([other for other in earlier if other not in told])

    prepare(planned[-1])
    return [*told, planned[-1]]
