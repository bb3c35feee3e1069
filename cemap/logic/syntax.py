"""OWL as plain immutable data: entities, class expressions, axioms and observations.

Data ranges reuse the class constructors: `Not`, `And`, `Or` and `OneOf` over `Datatype` and `Literal`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

OWL = "http://www.w3.org/2002/07/owl#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
SWRL = "http://www.w3.org/2003/11/swrl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
CEMAP = "urn:cemap:"  # starts the IRIs of notes on axioms, and of the entities that cemap makes from labels


@dataclass(frozen=True, slots=True)
class Class:
    iri: str


@dataclass(frozen=True, slots=True)
class Datatype:
    iri: str


@dataclass(frozen=True, slots=True)
class Individual:
    iri: str


@dataclass(frozen=True, slots=True)
class Property:
    iri: str
    is_data: bool = False
    inverse: bool = False


@dataclass(frozen=True, slots=True)
class Literal:
    text: str
    datatype: str = XSD + "string"
    language: str = ""


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Concept"


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple["Concept", ...]


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple["Concept", ...]


@dataclass(frozen=True, slots=True)
class OneOf:
    members: tuple[Individual | Literal, ...]


@dataclass(frozen=True, slots=True)
class Restriction:
    """`quantifier` is some, only, min, max or exactly. `r value a` is `r some {a}`."""

    property: Property
    quantifier: str
    filler: "Concept"
    count: int = 0


@dataclass(frozen=True, slots=True)
class HasSelf:
    property: Property


@dataclass(frozen=True, slots=True)
class Facets:
    """A datatype narrowed by (facet IRI, bound) pairs, as in `integer[>= 400]`."""

    datatype: Datatype
    bounds: tuple[tuple[str, Literal], ...]


Concept = Class | Not | And | Or | OneOf | Restriction | HasSelf | Datatype | Facets
Entity = Class | Datatype | Individual | Property
Term = Concept | Individual | Property | Literal

THING = Class(OWL + "Thing")
NOTHING = Class(OWL + "Nothing")
ANY_VALUE = Datatype(RDFS + "Literal")
ANONYMOUS = Individual("_:anonymous")


@dataclass(frozen=True, slots=True)
class Axiom:
    """`kind` is the axiom's Manchester keyword, and `operands` are in the order in which Manchester writes them.

    `Fact` and `NotFact` hold (subject, property, object). `Rule` and `Unread` have only `text`.
    `notes` are its annotations in cemap's namespace, as sorted (local name, text) pairs. The reasoner ignores them.
    """

    kind: str
    operands: tuple[Term, ...] = ()
    text: str = ""
    assumed: bool = False
    notes: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Observation:
    """That the thing in question is, or is not, an instance of a concept."""

    concept: Concept
    holds: bool


def top(property: Property) -> Concept:
    """The filler of an unqualified restriction."""
    return ANY_VALUE if property.is_data else THING


def inverse(property: Property) -> Property:
    return Property(property.iri, property.is_data, not property.inverse)


def negation(concept: Concept) -> Concept:
    return concept.operand if isinstance(concept, Not) else Not(concept)


def asserted(observation: Observation) -> Concept:
    return observation.concept if observation.holds else negation(observation.concept)


def all_of(operands: tuple[Concept, ...]) -> Concept:
    return And(operands) if len(operands) > 1 else next(iter(operands), THING)


def any_of(operands: tuple[Concept, ...]) -> Concept:
    return Or(operands) if len(operands) > 1 else next(iter(operands), NOTHING)


def children(term: Term) -> tuple[Term, ...]:
    match term:
        case Restriction():
            return term.property, term.filler
        case And() | Or():
            return term.operands
        case Not():
            return (term.operand,)
        case OneOf():
            return term.members
        case HasSelf():
            return (term.property,)
        case Facets():
            return (term.datatype,)
    return ()


def walk(*terms: Term) -> Iterator[Term]:
    """The terms and everything inside them, in reading order."""
    stack = list(reversed(terms))
    while stack:
        term = stack.pop()
        yield term
        stack.extend(reversed(children(term)))


def depth(term: Term) -> int:
    """How many constructors are nested; 0 for a name."""
    level, count = children(term), 0
    while level:
        level, count = tuple(child for parent in level for child in children(parent)), count + 1
    return count


def statements(concept: Concept) -> Iterator[Concept]:
    """The classes and restrictions that `concept` joins by and, or and not."""
    match concept:
        case Not():
            yield from statements(concept.operand)
        case And() | Or():
            for operand in concept.operands:
                yield from statements(operand)
        case _ if concept not in (THING, NOTHING):
            yield concept
