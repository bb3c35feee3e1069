"""Cuts the axioms of a justification down to the parts that its proof uses.

Of `Cafe EquivalentTo has some Statue or has some VendingMachine`, a proof may need only `has some Statue SubClassOf
Cafe`. These are laconic justifications, after Horridge, Parsia and Sattler (2008), found greedily.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cemap.logic.cores import shrink
from cemap.logic.inclusions import inclusions
from cemap.logic.syntax import (
    THING,
    And,
    Axiom,
    Class,
    Concept,
    Individual,
    Not,
    Or,
    Restriction,
    Term,
    all_of,
    any_of,
    walk,
)
from cemap.logic.tableau import Tableau


@dataclass(frozen=True)
class Rule:
    """`sub SubClassOf sup`, which follows from `axiom`. Both are Thing for an axiom between properties."""

    axiom: Axiom
    selector: int
    sub: Concept = THING
    sup: Concept = THING


def rules_of(axioms: Sequence[Axiom], impossible: Sequence[Concept]) -> tuple[Tableau, list[Rule]]:
    """A tableau that knows only these axioms, and their inclusions."""
    between_properties = [axiom for axiom in axioms if axiom.kind.endswith(("PropertyOf", "Properties", "Transitive"))]
    tableau = Tableau(between_properties)
    rules = [Rule(*pair) for pair in zip(between_properties, tableau.encoding.selectors, strict=True)]
    for axiom in axioms:
        elsewhere = set(walk(*impossible, *(term for other in axioms if other != axiom for term in other.operands)))
        for sub, sup in inclusions(_without_strangers(axiom, elsewhere)):
            rules.append(_added(tableau, Rule(axiom, 0, sub, sup)))
    return tableau, rules


def prune(tableau: Tableau, rules: Sequence[Rule], impossible: Sequence[Concept]) -> list[Rule]:
    """The fewest and weakest rules under which the concepts still cannot all hold."""
    label = [tableau.encoding.literal(concept) for concept in impossible]

    def test(selectors: list[int]) -> list[int] | None:
        return tableau.core(label, frozenset(selectors))

    selectors = [rule.selector for rule in rules]
    needed = shrink(selectors, test, selectors)
    kept = [rule for rule in rules if rule.selector in needed]
    for index in range(len(kept)):
        others = [rule.selector for rule in kept if rule is not kept[index]]
        while True:
            candidates = (_added(tableau, weaker) for weaker in _weaker_rules(kept[index]))
            enough = next((rule for rule in candidates if test([*others, rule.selector]) is not None), None)
            if enough is None:
                break
            kept[index] = enough
    return kept


def _without_strangers(axiom: Axiom, elsewhere: set[Term]) -> Axiom:
    """A long list of disjoint names has very many pairs, and only names that occur elsewhere can matter."""
    if axiom.kind not in ("DisjointWith", "DifferentFrom") or not all(
        isinstance(operand, Class | Individual) for operand in axiom.operands
    ):
        return axiom
    relevant = tuple(operand for operand in axiom.operands if operand in elsewhere or operand == THING)
    return replace(axiom, operands=relevant) if len(relevant) > 1 else axiom


def _added(tableau: Tableau, rule: Rule) -> Rule:
    tableau.effort.spend(20 * sum(1 for _ in walk(rule.sub, rule.sup)))
    return replace(rule, selector=tableau.encoding.add(Axiom("SubClassOf", (rule.sub, rule.sup))))


def _weaker_rules(rule: Rule) -> Iterator[Rule]:
    yield from (replace(rule, sub=sub) for sub in _variants(rule.sub, wider=False))
    yield from (replace(rule, sup=sup) for sup in _variants(rule.sup, wider=True))


def _variants(concept: Concept, wider: bool) -> Iterator[Concept]:
    """The concepts that lack one part of `concept`, and so are wider, or else narrower."""
    match concept:
        case Not(operand):
            yield from map(Not, _variants(operand, not wider))
        case And(operands) | Or(operands):
            join = all_of if isinstance(concept, And) else any_of
            for index in reversed(range(len(operands))):
                before, after = operands[:index], operands[index + 1 :]
                if isinstance(concept, And) == wider:
                    yield join(before + after)
                yield from (join((*before, variant, *after)) for variant in _variants(operands[index], wider))
        case Restriction(quantifier="exactly") if wider:
            yield from (replace(concept, quantifier=half) for half in ("min", "max"))
        case Restriction(quantifier=quantifier, filler=filler) if quantifier != "exactly":
            yield from (replace(concept, filler=inner) for inner in _variants(filler, wider != (quantifier == "max")))
