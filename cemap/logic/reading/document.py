"""What every syntax is read into, before the files of one ontology are merged."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from cemap.logic import limits
from cemap.logic.manchester import show
from cemap.logic.names import local_name
from cemap.logic.ontology import full_iri
from cemap.logic.syntax import CEMAP, Axiom, Class, Entity, Literal

# Relative IRIs must not depend on where a file lies, or moving it would change the ontology.
DEFAULT_BASE = "http://cemap.invalid/ontology"
TOO_DEEP = f"an expression is nested more than {limits.NESTING} levels deep. Give its inner parts names of their own."
_UNORDERED = {"EquivalentTo", "DisjointWith", "SameAs", "DifferentFrom", "EquivalentProperties", "InverseOf"}


class Unreadable(Exception):
    """Why a file cannot be read, and the fix, as a clause to follow the file's name."""


@dataclass(frozen=True)
class Declarations:
    """IRIs by the kind of property. One file may declare what another uses."""

    objects: frozenset[str] = frozenset()
    data: frozenset[str] = frozenset()
    annotations: frozenset[str] = frozenset()

    def __or__(self, other: "Declarations") -> "Declarations":
        return Declarations(self.objects | other.objects, self.data | other.data, self.annotations | other.annotations)


@dataclass
class Content:
    entities: list[Entity] = field(default_factory=list)
    axioms: list[Axiom] = field(default_factory=list)
    labels: list[tuple[str, Literal]] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    iris: tuple[str, ...]  # the ontology's IRI and its version IRI
    imports: tuple[str, ...]
    declarations: Declarations
    content: Callable[[Declarations], Content]
    prefixes: tuple[tuple[str, str], ...] = ()


def notes_among(annotations: Iterable[tuple[str, object]]) -> tuple[tuple[str, str], ...]:
    """Of an axiom's (property, value) pairs, those in cemap's namespace, and `soft` in any."""
    texts = ((iri, value.text) for iri, value in annotations if isinstance(value, Literal))
    return tuple(
        sorted({(local_name(iri), text) for iri, text in texts if iri.startswith(CEMAP) or local_name(iri) == "soft"})
    )


def in_order(axiom: Axiom) -> Axiom:
    """Where the order of operands means nothing, named classes come first."""
    if axiom.kind not in _UNORDERED:
        return axiom
    operands = sorted(axiom.operands, key=lambda operand: (not isinstance(operand, Class), show(operand, full_iri)))
    return replace(axiom, operands=tuple(operands))


def checked_count(count: int) -> int:
    if count > limits.CARDINALITY:
        raise Unreadable(f"it has a cardinality above the limit of {limits.CARDINALITY:,}. Lower it or remove it.")
    return count
