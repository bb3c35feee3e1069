"""Cuts the axioms of a justification down to the parts that its proof uses.

Of `Cafe EquivalentTo has some Statue or has some VendingMachine`, a proof may need only `has some Statue SubClassOf
Cafe`. These are laconic justifications, after Horridge, Parsia and Sattler (2008), found greedily.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from cemap.logic.reasoning.cores import shrink
from cemap.logic.reasoning.inclusions import (
    exclusive,
    inclusions,
    pairwise_disjoint,
    property_chain,
    property_inclusions,
)
from cemap.logic.reasoning.tableau import Tableau
from cemap.logic.syntax import (
    THING,
    And,
    Axiom,
    Concept,
    Not,
    OneOf,
    Or,
    Restriction,
    Term,
    all_of,
    any_of,
    children,
    walk,
)


@dataclass(frozen=True, eq=False)
class UsedAxiom:
    """`sub SubClassOf sup`, which follows from `axiom`. Both are Thing for an axiom between properties."""

    axiom: Axiom
    selector: int
    sub: Concept = THING
    sup: Concept = THING


def rules_of(axioms: Sequence[Axiom], impossible: Sequence[Concept]) -> tuple[Tableau, list[UsedAxiom]]:
    """A tableau that knows only these axioms, and their inclusions."""
    between_properties = [axiom for axiom in axioms if property_inclusions(axiom) or property_chain(axiom)]
    tableau = Tableau(between_properties)
    rules = [UsedAxiom(*pair) for pair in zip(between_properties, tableau.encoding.selectors, strict=True)]
    for axiom in axioms:
        others = (term for other in axioms if other is not axiom for term in other.operands)
        disjoint = _without_strangers(exclusive(axiom), chain(impossible, others, axiom.operands[:1]))
        tableau.effort.spend(20 * len(disjoint) ** 2)
        for sub, sup in inclusions(axiom) + pairwise_disjoint(disjoint):
            rules.append(_added(tableau, UsedAxiom(axiom, 0, sub, sup)))
    return tableau, rules


def prune(tableau: Tableau, rules: Sequence[UsedAxiom], impossible: Sequence[Concept]) -> list[UsedAxiom]:
    """The fewest and weakest rules under which the concepts still cannot all hold."""
    label = [tableau.encoding.literal(concept) for concept in impossible]

    def test(selectors: list[int]) -> list[int] | None:
        return tableau.core(label, frozenset(selectors))

    selectors = [rule.selector for rule in rules]
    needed = shrink(selectors, test, selectors)
    kept = [rule for rule in rules if rule.selector in needed]
    for index in range(len(kept)):
        size = sum(1 for _ in walk(kept[index].sub, kept[index].sup))
        others = [rule.selector for rule in kept if rule is not kept[index]]
        candidates = _weaker_rules(kept[index])
        while weaker := next(candidates, None):
            tableau.effort.spend(10 * size)
            weaker = _added(tableau, weaker)
            if test([*others, weaker.selector]) is not None:
                kept[index], candidates = weaker, _weaker_rules(weaker)
    return kept


def _without_strangers(members: Sequence[Concept], elsewhere: Iterable[Term]) -> Sequence[Concept]:
    """A long list of disjoint names has very many pairs, and only the names that occur elsewhere can matter."""
    names = [
        member.members[0] if isinstance(member, OneOf) and len(member.members) == 1 else member for member in members
    ]
    if len(names) <= 2 or len(set(names)) < len(names) or any(map(children, names)):
        return members
    mentioned = {THING, *walk(*elsewhere)}
    return [member for member, name in zip(members, names, strict=True) if name in mentioned]


def _added(tableau: Tableau, rule: UsedAxiom) -> UsedAxiom:
    return UsedAxiom(rule.axiom, tableau.encoding.add(Axiom("SubClassOf", (rule.sub, rule.sup))), rule.sub, rule.sup)


def _weaker_rules(rule: UsedAxiom) -> Iterator[UsedAxiom]:
    yield from (replace(rule, sub=sub) for sub in _variants(rule.sub, wider=False))
    yield from (replace(rule, sup=sup) for sup in _variants(rule.sup, wider=True))


def _variants(concept: Concept, wider: bool) -> Iterator[Concept]:
    """The concepts that lack one part of `concept`, and so are wider, or else narrower."""
    match concept:
        case Not(operand):
            yield from map(Not, _variants(operand, not wider))
        case And(operands) | Or(operands):
            join = all_of if isinstance(concept, And) else any_of
            if isinstance(concept, And) == wider and len(operands) > 3:  # halving is quicker when one part will do
                yield from (join(operands[: len(operands) // 2]), join(operands[len(operands) // 2 :]))
            for index in reversed(range(len(operands))):
                before, after = operands[:index], operands[index + 1 :]
                if isinstance(concept, And) == wider:
                    yield join(before + after)
                yield from (join((*before, variant, *after)) for variant in _variants(operands[index], wider))
        case Restriction(quantifier="exactly") if wider:
            yield from (replace(concept, quantifier=half) for half in ("min", "max"))
        case Restriction(quantifier=quantifier, filler=filler) if quantifier != "exactly":
            yield from (replace(concept, filler=inner) for inner in _variants(filler, wider != (quantifier == "max")))
