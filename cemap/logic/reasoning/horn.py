"""Turns axioms into rules between numbered *facts* about one thing, for saturation.py. A fact's negative denies it.

A rule leads from one fact, or from a pair, to another. Besides classes and individuals, a fact may demand related
things, send a fact to all of them, limit their number, offer a choice, or restrict data values.

A condition is recognised by a fact that is derived wherever the condition is true: for `r some C`, every C sends that
fact back along `r`.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from cemap.logic.reasoning.chains import Unfolder
from cemap.logic.reasoning.hierarchy import Hierarchy
from cemap.logic.reasoning.inclusions import exclusive, inclusions
from cemap.logic.syntax import (
    NOTHING,
    THING,
    And,
    Axiom,
    Class,
    Concept,
    Individual,
    Not,
    OneOf,
    Or,
    Property,
    Restriction,
    inverse,
    negation,
)

T = TypeVar("T")

TRUE = 1
Grounds = tuple[Axiom, ...]  # the axioms behind a rule, apart from those that put one property under another
Role = int  # the number of some equivalent properties, negative for their inverses


class Quota(NamedTuple):
    number: int
    role: Role
    filler: int


class Rules:
    def __init__(self, axioms: Sequence[Axiom]) -> None:
        self.size = TRUE
        self.implied: dict[int, list[tuple[int, Grounds]]] = defaultdict(list)
        self.joint: dict[int, dict[int, list[tuple[int, Grounds]]]] = {}  # by either fact, and then by the other
        self.at_least: dict[int, Quota] = {}
        self.at_most: dict[int, Quota] = {}  # a filler of 0 is one that cannot be recognised
        self.only: dict[int, tuple[Role, int]] = {}
        self.choices: dict[int, tuple[int, ...]] = {}
        self.data: dict[int, Concept] = {}
        self.valued: set[int] = set()  # the data facts that are false of a thing without values
        self.individuals: set[int] = set()
        self.auxiliary: set[int] = set()  # conditions, loops and `only`s
        self.explicit: set[int] = set()  # the `only`s that do not just carry a condition or a chain
        self.excluding: set[int] = set()  # the conditions that rule out another
        self.late: list[tuple[int, int, int]] = []  # the rules that questions have added: two facts, and the result
        self._is_built = False
        self.hierarchy = Hierarchy(axioms)
        self._unfolder = Unfolder(self.hierarchy)
        self._unfolded: dict[int, list[tuple[int, Grounds]]] = {}
        self._facts: dict[Hashable, int] = {THING: TRUE, NOTHING: -TRUE}
        self._conditions: dict[Concept, int | None] = {}
        self._roles: dict[Property, Role] = {}
        self._properties: dict[Role, Property] = {}
        self._above: dict[Role, frozenset[Role]] = {}
        for axiom in axioms:
            for sub, sup in inclusions(axiom):
                for kind in sub.operands if isinstance(sub, Or) else (sub,):
                    for result in sup.operands if isinstance(sup, And) else (sup,):
                        self._require((negation(kind), result), (axiom,))
            self._exclude(exclusive(axiom), (axiom,))
        self._is_built = True

    def asked(self, concept: Concept) -> int:
        """As `fact`, for a question. What it denies is recognised where possible, which is cheaper than sending it."""
        if isinstance(concept.operand if isinstance(concept, Not) else concept, Class):
            return self.fact(concept)
        if ("asked", concept) not in self._facts:
            fact = self._facts["asked", concept] = self._fresh()
            for part in inner.operands if isinstance(inner := _inwards(concept), And) else (concept,):
                self._require((part,), (), fact)
        return self._facts["asked", concept]

    def fact(self, concept: Concept) -> int:
        """A fact from which the concept's truth follows."""
        if (known := self._facts.get(concept)) is None:
            inner = _inwards(concept)
            known = self._facts[concept] = self._fact(inner) if inner == concept else self.fact(inner)
        return known

    def stated(self, role: Role, fact: int) -> int:
        """The fact `role only fact`, as something that an axiom or a question says."""
        sender = self._sending(role, fact)
        self.explicit.add(sender)
        return sender

    def above(self, role: Role) -> frozenset[Role]:
        if role not in self._above:
            self._above[role] = frozenset({role, *map(self._role, self.hierarchy.above(self._properties[role]))})
        return self._above[role]

    def unfolded(self, fact: int) -> list[tuple[int, Grounds]]:
        """The further `only` facts that chains give from this one."""
        if fact not in self._unfolded:
            role, filler = self.only[fact]
            self._unfolded[fact] = []
            for each in self._unfolder.consequences(self._properties[role], filler, self._only, self._helper):
                rules = self._unfolded[fact] if each.premise == fact else self.implied[each.premise]
                rules.append((each.result, (each.chain,) if each.chain else ()))
        return self._unfolded[fact]

    def _fact(self, concept: Concept) -> int:
        match concept:
            case Class():
                return self._fresh()
            case OneOf((Individual(),)):
                self.individuals.add(self._fresh())
                return self.size
            case Not(operand):
                return -self.fact(operand)
            case And(operands):
                fact = self._fresh()
                self.implied[fact] += [(self.fact(operand), ()) for operand in operands]
                return fact
            case Or(operands):
                return self._choice(map(self.fact, operands))
            case Restriction(property, quantifier, _, _) as restriction if property.is_data:
                self.data[self._fresh()] = restriction
                if quantifier == "min":
                    self.valued.add(self.size)
                return self.size
            case Restriction(property, "min", filler, count):
                return self._listed(self.at_least, Quota(count, self._role(property), self.fact(filler)), "min")
            case Restriction(property, "max", filler, 0):
                return self.stated(self._role(property), self.fact(negation(filler)))
            case Restriction(property, "max", filler, count):
                counted = self.fact(filler) if isinstance(filler, Class) else 0
                self.at_most[self._fresh()] = Quota(count, self._role(property), counted)
                return self.size
        raise AssertionError(f"coverage.py lets through {concept}")

    def _condition(self, concept: Concept) -> int | None:
        """A fact that is derived wherever the concept is true. None if that takes more than rules."""
        if isinstance(concept, Class):
            return self.fact(concept)
        if concept not in self._conditions:
            self._conditions[concept] = self._recognised(concept)
        return self._conditions[concept]

    def _recognised(self, concept: Concept) -> int | None:
        match _inwards(concept):
            case Class() | OneOf() as named:
                return self.fact(named)
            case And(operands) | Or(operands) as joined:
                parts = [part for operand in operands if (part := self._condition(operand))]
                if len(parts) < len(operands):
                    return None
                fact = self._helper()
                for body in [parts] if isinstance(joined, And) else ([part] for part in parts):
                    self._rule(body, fact, ())
                return fact
            case Restriction(property, "min", filler, 1) if not property.is_data and (part := self._condition(filler)):
                fact = self._helper()
                self._rule([part], self._sending(-self._role(property), fact), ())
                return fact
        return None

    def _require(self, alternatives: Iterable[Concept], grounds: Grounds, given: int = TRUE) -> None:
        body, head, pending = [given], [], list(alternatives)
        for alternative in pending:
            if isinstance(inner := _inwards(alternative), Or):
                pending += inner.operands
            elif condition := self._condition(negation(alternative)):
                body.append(condition)
            else:
                head.append(self.fact(alternative))
        self._rule(body, self._choice(head), grounds)

    def _exclude(self, members: Sequence[Concept], grounds: Grounds) -> None:
        """Halves the list, so that the rules are few and each member meets few of them."""
        if len(members) > 1:
            halves = members[: len(members) // 2], members[len(members) // 2 :]
            self._require([negation(half[0] if len(half) == 1 else Or(tuple(half))) for half in halves], grounds)
            for half in halves:
                self._exclude(half, grounds)

    def _rule(self, body: Iterable[int], head: int, grounds: Grounds) -> None:
        first, *others = [fact for fact in dict.fromkeys(body) if fact != TRUE] or [TRUE]
        if not others and self._is_built:  # what a single fact implies has been cached, so pair it
            others = [TRUE]
        if not others:
            self.implied[first].append((head, grounds))
        for place, other in enumerate(others, 1):
            result = (head, grounds) if place == len(others) else (self._helper(), ())
            for one, partner in ((first, other), (other, first)):
                self.joint.setdefault(one, {}).setdefault(partner, []).append(result)
            if self._is_built:
                self.late.append((first, other, result[0]))
            elif result[0] == -TRUE and self.auxiliary.issuperset((first, other)):
                self.excluding |= {first, other}
            first = result[0]

    def _choice(self, facts: Iterable[int]) -> int:
        options = tuple(dict.fromkeys(fact for fact in facts if fact != -TRUE))
        return self._listed(self.choices, options, "or") if len(options) > 1 else next(iter(options), -TRUE)

    def _only(self, property: Property, fact: int) -> int:
        return self._sending(self._role(property), fact)

    def _sending(self, role: Role, fact: int) -> int:
        return TRUE if fact == TRUE else self._listed(self.only, (role, fact), "only")

    def _listed(self, table: dict[int, T], entry: T, kind: str) -> int:
        if (kind, entry) not in self._facts:
            self._facts[kind, entry] = self._helper() if kind == "only" else self._fresh()
            table[self.size] = entry
        return self._facts[kind, entry]

    def _role(self, property: Property) -> Role:
        if property not in self._roles:
            first = min(self.hierarchy.equivalents(property), key=lambda each: (each.iri, each.inverse))
            if first not in self._roles:
                role = len(self._properties) + 1
                self._roles |= {first: role, inverse(first): -role}
                self._properties |= {role: first, -role: inverse(first)}
            self._roles.setdefault(property, self._roles[first])  # a symmetric one keeps both of its numbers
        return self._roles[property]

    def _helper(self) -> int:
        self.auxiliary.add(self._fresh())
        return self.size

    def _fresh(self) -> int:
        self.size += 1
        return self.size


def _inwards(concept: Concept) -> Concept:
    """The same, with `not` on the outside only of a name, and with `min` and `max` as the only quantifiers."""
    match concept:
        case OneOf(members) if len(members) > 1:
            return Or(tuple(OneOf((member,)) for member in members))
        case Restriction(property, "some", filler):
            return Restriction(property, "min", filler, 1)
        case Restriction(property, "only", filler):
            return Restriction(property, "max", negation(filler), 0)
        case Restriction(_, "min", _, 0):
            return THING
        case Restriction(property, "exactly", filler, count):
            return And(tuple(Restriction(property, half, filler, count) for half in ("min", "max")))
        case Not(Not(operand)):
            return _inwards(operand)
        case Not(operand):
            match _inwards(operand):
                case And(operands) | Or(operands) as joined:
                    return (Or if isinstance(joined, And) else And)(tuple(map(negation, operands)))
                case Restriction(property, "min", filler, count):
                    return Restriction(property, "max", filler, count - 1)
                case Restriction(property, "max", filler, count):
                    return Restriction(property, "min", filler, count + 1)
                case named:
                    return NOTHING if named == THING else THING if named == NOTHING else Not(named)
    return concept
