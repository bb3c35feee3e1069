"""Parses one class expression in Manchester syntax, by recursive descent.

What a word means depends on where it stands, so keywords may be typed in any letter case and a class may be called
`Value` or `Max`. The property decides whether a filler is a class or a data range.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from cemap.errors import CemapError
from cemap.logic import datatypes, limits
from cemap.logic.manchester import BARE_LITERALS, FACETS
from cemap.logic.names import Names
from cemap.logic.syntax import (
    XSD,
    Class,
    Concept,
    Datatype,
    Facets,
    HasSelf,
    Individual,
    Literal,
    Not,
    OneOf,
    Property,
    Restriction,
    all_of,
    any_of,
    depth,
    top,
)

_TOKEN = re.compile(
    r"""<[A-Za-z_#/][^<>]*>|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\^\^|[<>]=?|[^\s()\[\]{},<>"'^]+|\S""", re.DOTALL
)
_FLOAT = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?[fF]")
_QUANTIFIERS = ("some", "only", "value", "min", "max", "exactly", "self")
_PUNCTUATION = {"", *"()[]{},<>\"'^", "^^", "<=", ">="}
_END = ""


def parse(text: str, names: Names) -> Concept:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise CemapError(f"An expression may have {limits.EXPRESSION_CHARACTERS:,} characters. Shorten this one.")
    return _Parser(text, names).whole()


class _Parser:
    def __init__(self, text: str, names: Names) -> None:
        self.text, self.names = text, names
        self.tokens: list[str] = _TOKEN.findall(text)
        self.position = 0
        self.level = 0

    def whole(self) -> Concept:
        concept = self.union(data=False)
        if self.peek() != _END:
            self.fail("'and', 'or' or the end (a name with spaces goes in single quotes)")
        self.limit_nesting(depth(concept), limits.NESTING)
        return concept

    def union(self, data: bool) -> Concept:
        return any_of(self.separated(lambda: self.intersection(data), "or"))

    def intersection(self, data: bool) -> Concept:
        return all_of(self.separated(lambda: self.primary(data), "and", "that"))

    def separated(self, item: Callable[[], Concept], *separators: str) -> tuple[Concept, ...]:
        items = [item()]
        while self.accept(*separators):
            items.append(item())
        return tuple(items)

    def primary(self, data: bool) -> Concept:
        self.level += 1
        self.limit_nesting(self.level, 2 * limits.NESTING + 1)  # a constructor and its brackets are two levels here
        concept: Concept
        if self.accept("not"):
            concept = Not(self.primary(data))
        elif self.accept("("):
            concept = self.union(data)
            self.expect(")")
        elif self.accept("{"):
            members = [self.member(data)]
            while self.accept(","):
                members.append(self.member(data))
            self.expect("}")
            concept = OneOf(tuple(members))
        elif data:
            concept = self.datatype()
        elif self.peek().lower() == "inverse" or self.peek(1).lower() in _QUANTIFIERS:
            concept = self.restriction()
        else:
            concept = self.names.find(Class, self.name("a class or a restriction"))
        self.level -= 1
        return concept

    def restriction(self) -> Concept:
        property = self.property()
        quantifier = self.expect(*_QUANTIFIERS)
        if quantifier == "self":
            return HasSelf(property)
        if quantifier == "value":
            return Restriction(property, "some", OneOf((self.member(property.is_data),)))
        if quantifier in ("some", "only"):
            return Restriction(property, quantifier, self.primary(property.is_data))
        if not re.fullmatch(r"[0-9]{1,20}", self.peek()) or int(self.peek()) > limits.CARDINALITY:
            self.fail(f"a whole number from 0 to {limits.CARDINALITY:,} after '{quantifier}'")
        count = int(self.take())
        unqualified = self.peek().lower() in (_END, ")", "and", "or", "that")
        return Restriction(
            property, quantifier, top(property) if unqualified else self.primary(property.is_data), count
        )

    def property(self) -> Property:
        inverse = self.accept("inverse")
        bracketed = inverse and self.accept("(")
        property = self.names.find(Property, self.name("a property"))
        if bracketed:
            self.expect(")")
        return replace(property, inverse=inverse)

    def datatype(self) -> Concept:
        datatype = self.names.find(Datatype, self.name("a datatype"))
        bounds: list[tuple[str, Literal]] = []
        while self.accept("," if bounds else "["):
            if self.peek() not in FACETS:
                self.fail(f"one of {', '.join(FACETS)}")
            bounds.append((FACETS[self.take()], self.literal()))
        if not bounds:
            return datatype
        self.expect("]")
        return Facets(datatype, tuple(bounds))

    def member(self, data: bool) -> Individual | Literal:
        return self.literal() if data else self.names.find(Individual, self.name("an individual"))

    def literal(self) -> Literal:
        token = self.peek()
        for datatype, pattern in BARE_LITERALS.items():
            if pattern.fullmatch(token.lower()):
                return Literal(self.take().lower(), datatype)
        if _FLOAT.fullmatch(token):
            return Literal(self.take()[:-1], XSD + "float")
        if len(token) < 2 or token[0] != '"':
            self.fail("a number, true, false or text in double quotes")
        text = re.sub(r"\\(.)", r"\1", self.take()[1:-1], flags=re.DOTALL)
        if self.accept("^^"):
            return datatypes.literal(text, self.names.find(Datatype, self.name("a datatype")).iri)
        return datatypes.literal(text, language=self.take()[1:] if self.peek().startswith("@") else None)

    def name(self, expected: str) -> str:
        if self.peek() in _PUNCTUATION or self.peek().lower() in ("and", "or"):
            self.fail(expected)
        return self.take()

    def peek(self, ahead: int = 0) -> str:
        index = self.position + ahead
        return self.tokens[index] if index < len(self.tokens) else _END

    def take(self) -> str:
        self.position += 1
        return self.tokens[self.position - 1]

    def accept(self, *words: str) -> bool:
        found = self.peek().lower() in words
        self.position += found
        return found

    def expect(self, *words: str) -> str:
        if self.peek().lower() not in words:
            self.fail(" or ".join(f"'{word}'" for word in words))
        return self.take().lower()

    def limit_nesting(self, level: int, limit: int) -> None:
        if level > limit:
            raise CemapError(f"An expression may be nested {limits.NESTING} levels deep. Simplify this one.")

    def fail(self, expected: str) -> NoReturn:
        found = f"found {self.peek()[:40]!r}" if self.peek() else "the text ends"
        raise CemapError(
            f"Cannot read the expression {self.text[:200]!r}: expected {expected}, but {found}. "
            "Write Manchester syntax, such as 'has some Car and not Hotel'."
        )
