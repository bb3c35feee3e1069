"""The module of some names: the axioms that can bear on a question about them. It holds every justification.

An axiom stays out if it is true whenever all other classes and properties are empty; one that comes in brings its
names along. This is syntactic bottom-locality, from Cuenca Grau, Horrocks, Kazakov and Sattler (2008). Each axiom's
condition for coming in is compiled to gates that count their inputs, so a module costs time in its own size.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from cemap.logic.reasoning.inclusions import exclusive, inclusions, property_chain, property_inclusions
from cemap.logic.syntax import (
    NOTHING,
    OWL,
    THING,
    And,
    Axiom,
    Class,
    Datatype,
    HasSelf,
    Not,
    Or,
    Property,
    Restriction,
    Term,
    walk,
)

Signal = Hashable  # a name's IRI, or a gate's number
_ALWAYS, _NEVER = "always", "never"


class Locality:
    def __init__(self, axioms: Sequence[Axiom]) -> None:
        self._needs: list[int] = []
        self._feeds: dict[Signal, list[int]] = defaultdict(list)
        self._admits: dict[Signal, list[int]] = defaultdict(list)
        self._names = [_names(axiom.operands) for axiom in axioms]
        for number, axiom in enumerate(axioms):
            self._admits[self._condition(axiom)].append(number)

    def module(self, terms: Iterable[Term]) -> Iterator[int]:
        """The places of its axioms, the nearest first."""
        pending: list[Signal] = [*_names(terms), _ALWAYS]
        seen, inputs = set(pending), defaultdict[int, int](int)
        for signal in pending:
            for gate in self._feeds.get(signal, ()):
                inputs[gate] += 1
                if inputs[gate] == self._needs[gate]:
                    pending.append(gate)
            for number in self._admits.get(signal, ()):
                yield number
                for name in self._names[number]:
                    if name not in seen:
                        seen.add(name)
                        pending.append(name)

    def _condition(self, axiom: Axiom) -> Signal:
        operands: tuple[Any, ...] = axiom.operands
        if axiom.kind in ("Reflexive", "Rule", "Unread"):
            return _ALWAYS
        if axiom.kind in ("Irreflexive", "Asymmetric", "HasKey", "DatatypeDefinition"):
            return self._may_hold(operands[0])
        if links := property_chain(axiom)[1:]:
            return self._all(map(self._may_hold, links))
        apart = operands if axiom.kind == "DisjointProperties" else exclusive(axiom)
        return self._any(
            [
                *(self._all((self._may_hold(sub), self._may_fail(sup))) for sub, sup in inclusions(axiom)),
                *(self._may_hold(sub) for sub, _ in property_inclusions(axiom)),
                self._at_least(2, [self._may_hold(member) for member in apart]),
            ]
        )

    def _may_hold(self, term: Term) -> Signal:
        match term:
            case Class(iri) | Property(iri) | Datatype(iri):
                return _NEVER if term == NOTHING else _ALWAYS if iri.startswith(OWL) else iri
            case Not(operand):
                return self._may_fail(operand)
            case And(operands) | Or(operands):
                return (self._all if isinstance(term, And) else self._any)(map(self._may_hold, operands))
            case HasSelf(property):
                return self._may_hold(property)
            case Restriction(_, quantifier, _, count) if quantifier == "some" or (count and quantifier != "max"):
                return self._may_relate(term.property, term.filler)
        return _ALWAYS

    def _may_fail(self, term: Term) -> Signal:
        match term:
            case Not(operand):
                return self._may_hold(operand)
            case And(operands) | Or(operands):
                return (self._any if isinstance(term, And) else self._all)(map(self._may_fail, operands))
            case Restriction(property, "only", filler):
                return self._may_relate(property, Not(filler))
            case Restriction(property, "max", filler) | Restriction(property, "exactly", filler, 0):
                return self._may_relate(property, filler)
        return _NEVER if term == THING else _ALWAYS

    def _may_relate(self, property: Property, filler: Term) -> Signal:
        return self._all((self._may_hold(property), _ALWAYS if property.is_data else self._may_hold(filler)))

    def _all(self, signals: Iterable[Signal]) -> Signal:
        signals = list(signals)
        return self._at_least(len(signals), signals)

    def _any(self, signals: Iterable[Signal]) -> Signal:
        return self._at_least(1, list(signals))

    def _at_least(self, count: int, signals: list[Signal]) -> Signal:
        count -= signals.count(_ALWAYS)
        open_signals = [signal for signal in signals if signal not in (_ALWAYS, _NEVER)]
        if count <= 0 or count > len(open_signals):
            return _ALWAYS if count <= 0 else _NEVER
        if len(open_signals) == 1:
            return open_signals[0]
        for signal in open_signals:
            self._feeds[signal].append(len(self._needs))
        self._needs.append(count)
        return len(self._needs) - 1


def _names(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(term.iri for term in walk(*terms) if isinstance(term, Class | Property | Datatype)))
