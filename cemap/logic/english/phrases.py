"""Class expressions as English predicates: "has a car and no awning", "is not a hotel".

Negation is pushed inwards until it can be said plainly. Parts that share a verb are said once, unless a part ends in
a list or a clause of its own, which could swallow what follows: those go last, or in brackets.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from cemap.logic.datatypes import BOUNDS
from cemap.logic.english import words
from cemap.logic.english.words import listed, plural, with_article
from cemap.logic.names import Names, is_output, local_name
from cemap.logic.ontology import Ontology
from cemap.logic.syntax import (
    ANY_VALUE,
    CEMAP,
    NOTHING,
    THING,
    And,
    Axiom,
    Class,
    Concept,
    Datatype,
    Facets,
    Individual,
    Literal,
    Not,
    Observation,
    OneOf,
    Or,
    Property,
    Restriction,
    all_of,
    asserted,
    negation,
    top,
)

_DATATYPES = {
    "integer": "whole number",
    "int": "32-bit whole number",
    "nonNegativeInteger": "whole number from zero up",
    "positiveInteger": "positive whole number",
    "decimal": "decimal number",
    "string": "text",
    "boolean": "truth value",
    "dateTime": "date with a time",
}
_BOUNDS = {  # each with its opposite
    "minInclusive": ("at least", "below"),
    "minExclusive": ("above", "at most"),
    "maxInclusive": ("at most", "above"),
    "maxExclusive": ("below", "at least"),
}
CLASSED = "classed as "
_HAS = Property("has")
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def phrase(ontology: Ontology, observation: Observation) -> str:
    """A predicate to follow "it"."""
    return Phrases(ontology).predicate(asserted(observation))


def statement(ontology: Ontology, observations: Sequence[Observation]) -> str:
    """That they all hold, with its subject: "its colour is red and it has a porch"."""
    return Phrases(ontology).statement(list(map(asserted, observations)))


@dataclass(frozen=True)
class _Predicate:
    verb: str
    rest: str
    open_ended: bool = False


@dataclass(frozen=True)
class _Noun:
    """A noun with the clause that narrows it, or alternative nouns."""

    heads: tuple[str, ...]
    clause: Concept | None = None


class Phrases:
    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._names: Names = ontology.names

    def predicate(self, concept: Concept, many: bool = False) -> str:
        found = self._predicate(concept, many)
        return f"{found.verb} {found.rest}".strip()

    def statement(self, facts: Sequence[Concept]) -> str:
        """A column of labels, or a property with one number, is the subject of its own clause."""
        columns = {fact: clause for fact in _parts(all_of(tuple(facts)), And) if (clause := self._about_column(fact))}
        others = [fact for fact in _parts(all_of(tuple(facts)), And) if fact not in columns] if columns else facts
        rest = [f"it {self.predicate(all_of(tuple(others)))}"] if others or not columns else []
        return listed([*columns.values(), *rest])

    def noun(self, concept: Concept) -> str | None:
        """The noun for a named class, without an article. None if its name is not a noun."""
        if not isinstance(concept, Class) or concept in (THING, NOTHING) or concept.iri.startswith(CEMAP):
            return None
        text = words.words(concept, self._names)
        return None if words.is_adjective(text) or words.is_predicate(text) else words.without_article(text)

    def split(self, concept: Concept) -> tuple[str | None, Concept | None]:
        """A noun for the instances of `concept`, and what else must be said about them."""
        parts = _parts(concept, And)
        for index, part in enumerate(parts):
            if noun := self.noun(part):
                others = parts[:index] + parts[index + 1 :]
                return noun, all_of(others) if others else None
        return None, None if concept in (THING, ANY_VALUE) else concept

    def member(self, member: Individual | Literal) -> str:
        if isinstance(member, Individual):
            return words.words(member, self._names)
        return f'"{member.text}"' if local_name(member.datatype) in ("string", "anyURI") else member.text

    def _about_column(self, fact: Concept) -> str | None:
        holds, inner = (False, fact.operand) if isinstance(fact, Not) else (True, fact)
        if not (isinstance(inner, Restriction) and inner.quantifier == "some" and inner.property.is_data):
            return None
        filler, (_, role) = inner.filler, words.relation(inner.property, self._names)
        subject, denial = f"its {role} {'are' if words.is_plural(role) else 'is'}", "not " * (not holds)
        is_column = inner.property.iri.startswith(CEMAP)
        if is_column and isinstance(filler, OneOf) and len(filler.members) == 1:
            return f"{subject} {denial}{_unquoted(self.member(filler.members[0]))}"
        if not (isinstance(filler, Facets) and len(filler.bounds) == 1 and _bounds(filler)):
            return None
        if is_column:
            return f"{subject} {_bounds(filler, opposite=not holds)}"
        has_one_value = Axiom("Functional", (inner.property,)) in self._ontology.axioms
        return f"{subject} {denial}{_bounds(filler)}" if has_one_value else None

    def _predicate(self, concept: Concept, many: bool) -> _Predicate:
        holds, inner = True, concept
        while isinstance(inner, Not):
            holds, inner = not holds, inner.operand
        if isinstance(inner, And | Or):
            return self._compound(inner, holds, many)
        found = self._restriction(inner, holds) if isinstance(inner, Restriction) else self._being(inner, holds, many)
        return replace(found, verb=words.plural_verb(found.verb)) if many else found

    def _being(self, concept: Concept, holds: bool, many: bool) -> _Predicate:
        if concept in (THING, NOTHING, ANY_VALUE):
            return _Predicate("is", "something" if holds == (concept != NOTHING) else "impossible")
        if isinstance(concept, OneOf):
            members = [self.member(member) for member in concept.members]
            rest = listed(members, "or")
            return _Predicate("is", rest if holds else f"not {rest}", len(members) > 1)
        if isinstance(concept, Facets) and (bounds := _bounds(concept)):
            return _Predicate("is", bounds if holds else f"not {bounds}", len(concept.bounds) > 1)
        if isinstance(concept, Datatype):
            noun = _DATATYPES.get(local_name(concept.iri), f"value of type {local_name(concept.iri)}")
        elif not isinstance(concept, Class):
            noun = f"case of '{self._ontology.show(concept)}'"
        elif words.is_predicate(text := words.words(concept, self._names)) and not is_output(concept):
            verb, _, rest = text.partition(" ")
            return _Predicate(verb if holds else words.negated_verb(verb), rest)
        elif words.is_adjective(text) or concept.iri.startswith(CEMAP):
            text = text if words.is_adjective(text) else CLASSED + text  # an output's name need not be a noun
            return _Predicate("is", text if holds else f"not {text}")
        else:
            noun = text
        rest = plural(words.without_article(noun)) if many else with_article(noun)
        return _Predicate("is", rest if holds else f"not {rest}")

    def _compound(self, concept: And | Or, holds: bool, many: bool) -> _Predicate:
        operands = _parts(concept, type(concept))
        if not holds and isinstance(concept, And) and len(operands) == 2:
            first, second = (self._predicate(operand, many) for operand in operands)
            if first.verb == second.verb and not any(map(_awkward_after_not, (first, second))) and not many:
                return _Predicate(words.negated_verb(first.verb), f"both {first.rest} and {second.rest}", True)
        conjunction = "and" if isinstance(concept, And) == holds else "or"
        parts = []
        for operand in operands if holds else map(negation, operands):
            part = self._predicate(operand, many)
            if isinstance(operand, And | Or) and part.verb and len(operand.operands) == 2:
                part = replace(part, rest=f"{'both' if isinstance(operand, And) else 'either'} {part.rest}")
            parts.append(part)
        return _join(parts, conjunction)

    def _restriction(self, restriction: Restriction, holds: bool) -> _Predicate:
        property, quantifier, filler, count = (
            restriction.property,
            restriction.quantifier,
            restriction.filler,
            restriction.count,
        )
        if quantifier == "only" and (not holds or isinstance(filler, Not) or filler == NOTHING):
            others = top(property) if filler == NOTHING else negation(filler)
            return self._restriction(Restriction(property, "some", others), not holds)
        if (quantifier, count) in (("min", 1), ("max", 0), ("exactly", 0)):
            return self._restriction(Restriction(property, "some", filler), holds == (quantifier == "min"))
        verb, role = words.relation(property, self._names)
        if property.inverse:
            return self._related_to(restriction, holds, f"{verb} as {with_article(role)}" if role else verb)
        if property.is_data and quantifier == "some" and (said := self._measured(restriction, role, holds)):
            return said
        if isinstance(filler, OneOf) and quantifier in ("some", "only"):
            members = listed([self.member(member) for member in filler.members], "or")
            if quantifier == "only":
                return _Predicate(verb, f"{f'no {role}' if role else 'nothing'} other than {members}", True)
            rest = f"{members} as its {role}" if role else members
            return _Predicate(verb if holds else words.negated_verb(verb), rest, len(filler.members) > 1 and not role)
        noun = self._filler(filler, role)
        open_ended = noun.clause is not None or len(noun.heads) > 1
        if quantifier == "only":
            things = self._noun_phrase(noun, "", many=True)
            return _Predicate(verb, f"no {plural(role)} other than {things}" if role else f"only {things}", open_ended)
        if quantifier == "some":
            determiner, many = "a" if holds else "no", False
        else:
            amounts = {"min": ("fewer than", "at least"), "max": ("more than", "at most"), "exactly": ("exactly",) * 2}
            determiner = f"{amounts[quantifier][holds]} {_NUMBERS[count] if count < len(_NUMBERS) else count}"
            many = count != 1
            verb = verb if holds or quantifier != "exactly" else words.negated_verb(verb)
        rest = self._noun_phrase(noun, determiner, many)
        if role not in ("", "part") and not all(head == role or head.endswith(f" {role}") for head in noun.heads):
            rest += f" as {plural(role) if many else with_article(role)}"
        return _Predicate(verb, rest, open_ended)

    def _related_to(self, restriction: Restriction, holds: bool, verb: str) -> _Predicate:
        """For an inverse: "is something that a pizza has as a base"."""
        things = self._restriction(replace(restriction, property=_HAS), holds)
        many = restriction.quantifier == "only" or restriction.count > 1
        subject = things.rest + "," * (" that " in things.rest)
        clause = f"something that {subject} {words.plural_verb(verb) if many else verb}"
        return _Predicate("is", clause if things.verb == "has" else f"not {clause}", True)

    def _measured(self, restriction: Restriction, role: str, holds: bool) -> _Predicate | None:
        """A range, or the value of a column of labels. A column always has one value, so it can be denied plainly."""
        filler, is_column = restriction.filler, restriction.property.iri.startswith(CEMAP)
        noun = role if words.is_plural(role) else with_article(role)
        if isinstance(filler, Facets) and (bounds := _bounds(filler)):
            if not holds and is_column and len(filler.bounds) == 1:
                holds, bounds = True, _bounds(filler, opposite=True)
            bounds = f"of {bounds}" if bounds.startswith("at ") else bounds
            return _Predicate("has", f"{noun if holds else f'no {role}'} {bounds}", len(filler.bounds) > 1)
        if isinstance(filler, OneOf) and is_column:
            values = listed([_unquoted(self.member(member)) for member in filler.members], "or")
            rest = f"{role} {values}" if holds else f"{noun} other than {values}"
            return _Predicate("has", rest, len(filler.members) > 1)
        return None

    def _filler(self, filler: Concept, role: str) -> _Noun:
        alternatives = [self.noun(part) for part in _parts(filler, Or)]
        if all(alternatives):
            return _Noun(tuple(noun for noun in alternatives if noun))
        noun, clause = self.split(filler)
        head = noun or role
        if head and isinstance(clause, Class) and words.is_adjective(adjective := words.words(clause, self._names)):
            return _Noun((f"{adjective} {head}",))
        return _Noun((head or "thing",), clause)

    def _noun_phrase(self, noun: _Noun, determiner: str, many: bool) -> str:
        if noun.heads == ("thing",) and determiner in ("a", "no"):
            text = "something" if determiner == "a" else "nothing"
        elif determiner == "a":
            text = listed([with_article(head) for head in noun.heads], "or")
        else:
            text = f"{determiner} {listed([plural(head) if many else head for head in noun.heads], 'or')}".strip()
        return text if noun.clause is None else f"{text} that {self.predicate(noun.clause, many)}"


def _bounds(facets: Facets, opposite: bool = False) -> str:
    """Gives "above 30.5 and at most 40", or nothing if there are other facets than bounds."""
    if not all(facet in BOUNDS for facet, _ in facets.bounds):
        return ""
    return " and ".join(
        f"{_BOUNDS[BOUNDS[facet]][opposite]} {bound.text.removesuffix('.0')}" for facet, bound in facets.bounds
    )


def _unquoted(value: str) -> str:
    """A value keeps its quotes if it could be taken for part of the sentence."""
    plain = re.fullmatch(r'"[\w-]+( [\w-]+){0,2}"', value)
    return value[1:-1] if plain and not re.search(r"\b(and|or|no|not|other|that|is|has|it)\b", value) else value


def _parts(concept: Concept, connective: type[And | Or]) -> tuple[Concept, ...]:
    if not isinstance(concept, connective):
        return (concept,)
    return tuple(dict.fromkeys(part for operand in concept.operands for part in _parts(operand, connective)))


def _awkward_after_not(part: _Predicate) -> bool:
    return part.open_ended or "not" in part.verb or part.rest.startswith(("no", "only", "fewer", "at most"))


def _join(parts: Sequence[_Predicate], conjunction: str) -> _Predicate:
    if len(parts) == 1:
        return parts[0]
    closed = [part for part in parts if not part.open_ended]
    verbs = list(dict.fromkeys(part.verb for part in closed))
    closed.sort(key=lambda part: (verbs.index(part.verb), part.rest.startswith(("no ", "not "))))
    groups: list[_Predicate] = []
    for verb, same in groupby(closed, key=lambda part: part.verb):
        rests = [part.rest for part in same]
        if "not" in verb:  # "does not have a and b" would mean something else
            groups += [_Predicate(verb, rest) for rest in rests]
        else:
            groups.append(_Predicate(verb, listed(rests, conjunction), len(rests) > 1))
    unfinished = sorted((part for part in parts if part.open_ended), key=lambda part: " that " in part.rest)
    if len(groups) == 1 and not unfinished:
        return groups[0]
    said = [f"{part.verb} {part.rest}".strip() for part in groups]
    for part in unfinished:
        bracketed = not part.verb or (part is not unfinished[-1] and " that " in part.rest)
        said.append(f"{part.verb} ({part.rest})".strip() if bracketed else f"{part.verb} {part.rest}")
    return _Predicate(
        "", listed(said, conjunction, comma=any(part.open_ended for part in (*groups, *unfinished))), True
    )
