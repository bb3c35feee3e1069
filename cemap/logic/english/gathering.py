"""Gathers the rules of one step that can be said in one breath, so that it does not read as a list of pairs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cemap.logic.english.pruning import UsedAxiom
from cemap.logic.syntax import NOTHING, Concept, Not


@dataclass(frozen=True)
class Alike:
    """Each of the kinds is a subclass of `sup`."""

    kinds: tuple[Concept, ...]
    sup: Concept


@dataclass(frozen=True)
class Apart:
    """No two of the kinds overlap."""

    kinds: tuple[Concept, ...]


@dataclass(frozen=True)
class Unlike:
    """`kind` overlaps none of the others."""

    kind: Concept
    others: tuple[Concept, ...]


Point = UsedAxiom | Alike | Apart | Unlike


def gathered(rules: Sequence[UsedAxiom], is_kind: Callable[[Concept], object]) -> list[Point]:
    """Says exactly what `rules` say. A gathering takes the place of the first rule in it."""
    alike: dict[Concept, list[UsedAxiom]] = defaultdict(list)
    excluded: dict[Concept, dict[Concept, UsedAxiom]] = defaultdict(dict)
    for rule in rules:
        if rule.axiom.assumed or not is_kind(rule.sub) or rule.sup in (NOTHING, Not(rule.sub)):
            continue
        if not isinstance(rule.sup, Not):
            alike[rule.sup].append(rule)
        elif is_kind(rule.sup.operand):
            excluded[rule.sub][rule.sup.operand] = excluded[rule.sup.operand][rule.sub] = rule
    point_of: dict[UsedAxiom, Point] = dict(_exclusions(excluded))
    for sup, same in alike.items():
        if len(same) > 1:
            point_of |= dict.fromkeys(same, Alike(tuple(rule.sub for rule in same), sup))
    return list(dict.fromkeys(point_of.get(rule, rule) for rule in rules))


def _exclusions(excluded: dict[Concept, dict[Concept, UsedAxiom]]) -> Iterator[tuple[UsedAxiom, Point]]:
    """Greedily takes the kind that excludes most others, with as many as possible that all exclude each other."""
    while excluded:
        kind = max(excluded, key=lambda kind: len(excluded[kind]))
        if len(excluded[kind]) < 2:
            return
        clique = [kind]
        for other in excluded[kind]:
            if all(member in excluded[other] for member in clique):
                clique.append(other)
        point: Point
        if len(clique) > 2:
            point, pairs = Apart(tuple(clique)), [(a, b) for index, a in enumerate(clique) for b in clique[:index]]
        else:
            point, pairs = Unlike(kind, tuple(excluded[kind])), [(kind, other) for other in excluded[kind]]
        for first, second in pairs:
            del excluded[second][first]
            yield excluded[first].pop(second), point
