"""Seeded random ontologies and questions, small enough for HermiT and dense enough to be interesting."""

import random

from cemap.logic import Observation, Ontology
from cemap.logic.syntax import (
    ANY_VALUE,
    THING,
    XSD,
    And,
    Axiom,
    Class,
    Datatype,
    Facets,
    Individual,
    Literal,
    Not,
    OneOf,
    Or,
    Property,
    Restriction,
    inverse,
)

BASE = "http://example.org/random#"
CLASSES = [Class(BASE + name) for name in "ABCD"]
R, S, T, U = (Property(BASE + name) for name in "rstu")  # r and s may be counted; t and u may be transitive
MORE_CLASSES = [*CLASSES, *(Class(BASE + name) for name in "EFG")]
CHAINS = ((T, R, S), (T, R, R), (T, T, R), (T, S, T), (U, T, R), (U, inverse(R), T, S))  # the result is first
DATA = [Property(BASE + name, is_data=True) for name in "de"]
INDIVIDUALS = [Individual(BASE + name) for name in "ijk"]
VALUES = [*(Literal(text, XSD + "integer") for text in "123"), Literal("x"), Literal("true", XSD + "boolean")]
DATATYPES = [ANY_VALUE, *(Datatype(XSD + name) for name in ("integer", "boolean", "string"))]

FLAVOURS = ("alcq", "counting", "roles", "data", "individuals", "numbers", "inverses", "chains", "horn")


class Generator:
    def __init__(self, seed, flavour):
        self.random = random.Random(f"{flavour}{seed}")
        self.flavour = flavour

    def concept(self, depth=2):
        pick = self.random.choice
        shape = pick(["name", "not"] if depth == 0 else ["name", "not", "and", "or", *["restriction"] * 4])
        if shape == "name":
            if self.flavour == "individuals" and self.random.random() < 0.4:
                return OneOf(tuple(self.random.sample(INDIVIDUALS, pick([1, 1, 2]))))
            return pick([*CLASSES, *CLASSES, THING])
        if shape == "not":
            return Not(self.concept(depth - 1) if depth else pick(CLASSES))
        if shape == "restriction":
            return self.restriction(depth)
        return (And if shape == "and" else Or)((self.concept(depth - 1), self.concept(depth - 1)))

    def restriction(self, depth):
        pick = self.random.choice
        properties = {"counting": [R], "roles": [R, S, T, T, U], "data": [R, *DATA, DATA[0]], "individuals": [R]}
        properties |= {"numbers": [DATA[0], DATA[0], DATA[1]], "inverses": [R, S, T, inverse(R), inverse(T)]}
        properties |= {"chains": [R, R, S, T, T, U, inverse(T)], "horn": [R, S, T, U]}
        property = pick(properties.get(self.flavour, [R, R, S]))
        counted = ["min", "max", "exactly"] * (2 if self.flavour == "counting" else 1)
        quantifier = pick(
            ["some", "only"]
            if property in (T, U) or self.flavour in ("inverses", "chains", "horn")
            else ["some", "only", *counted]
        )
        count = self.random.randint(0, 4 if self.flavour == "counting" else 3) if quantifier in counted else 0
        filler = self.data_range() if property.is_data else self.concept(depth - 1)
        return Restriction(property, quantifier, filler, count)

    def data_range(self):
        if self.flavour == "numbers":
            return self.numbers()
        if self.random.random() < 0.4:
            return self.random.choice(DATATYPES)
        return OneOf(tuple(self.random.sample(VALUES, self.random.randint(1, 3))))

    def numbers(self):
        pick = self.random.choice
        kind = pick(["integer", "integer", "decimal", "double"])

        def number():
            return Literal(pick(["1", "2", "3", "4"] if kind == "integer" else ["1.0", "2.5", "3.0"]), XSD + kind)

        if self.random.random() < 0.25:
            return OneOf((number(),))
        sides = pick([["min"], ["max"], ["min", "max"]])
        bounds = tuple((f"{XSD}{side}{pick(['Inclusive', 'Exclusive'])}", number()) for side in sides)
        return Facets(Datatype(XSD + kind), bounds)

    def axiom(self):
        pick = self.random.choice
        special = {
            "roles": [
                *(Axiom("SubPropertyOf", pair) for pair in ((R, S), (S, R), (R, T), (S, U), (T, U), (U, T))),
                *(Axiom("Transitive", (property,)) for property in (T, T, U)),
            ],
            "data": [
                Axiom("SubPropertyOf", (DATA[0], DATA[1])),
                Axiom("Functional", (pick(DATA),)),
                Axiom("Domain", (pick(DATA), self.concept(0))),
                Axiom("Range", (pick(DATA), self.data_range())),
            ],
            "individuals": [
                Axiom("Type", (pick(INDIVIDUALS), self.concept(1))),
                Axiom("DifferentFrom", tuple(self.random.sample(INDIVIDUALS, pick([2, 3])))),
                Axiom("SameAs", tuple(self.random.sample(INDIVIDUALS, 2))),
                Axiom("Fact", (pick(INDIVIDUALS), R, pick(INDIVIDUALS))),
            ],
        }
        special["numbers"] = special["data"]
        special["inverses"] = [
            *(Axiom("InverseOf", pair) for pair in ((R, S), (T, U))),
            *(Axiom("Symmetric", (property,)) for property in (R, T)),
            *(Axiom("SubPropertyOf", pair) for pair in ((R, T), (S, inverse(T)))),
            Axiom("Transitive", (T,)),
        ]
        special["chains"] = [
            *(Axiom("SubPropertyChain", chain) for chain in CHAINS),
            *(Axiom("SubPropertyOf", pair) for pair in ((R, T), (T, U))),
            Axiom("Transitive", (T,)),
            Axiom("InverseOf", (R, S)),
        ]
        if self.flavour in special and self.random.random() < 0.5:
            return pick(special[self.flavour])
        return pick(
            [
                *(Axiom("SubClassOf", (pick(CLASSES), self.concept(depth))) for depth in (0, 1, 2)),
                *(Axiom("SubClassOf", (self.concept(1), self.concept(depth))) for depth in (0, 1)),
                *(Axiom("EquivalentTo", (pick(CLASSES), self.concept(depth))) for depth in (1, 2)),
                Axiom("DisjointWith", tuple(self.random.sample(CLASSES, pick([2, 3])))),
                pick([Axiom(kind, (pick([R, S]), self.concept(0))) for kind in ("Domain", "Range")]),
                pick([Axiom("Functional", (S,)), Axiom("DisjointUnionOf", tuple(self.random.sample(CLASSES, 3)))]),
            ]
        )

    def horn_axiom(self):
        """As in the life sciences: definitions by `and` and `some`, over chains and inverses."""
        pick = self.random.choice

        def related(quantifier="some"):
            return Restriction(pick([R, S, T, T, U]), quantifier, pick(MORE_CLASSES))

        first, second = self.random.sample(MORE_CLASSES, 2)
        return pick(
            [
                *(
                    Axiom("SubClassOf", (first, sup))
                    for sup in (second, related(), related(), related(), related("only"))
                ),
                *(Axiom("EquivalentTo", (first, And((second, related())))) for _ in range(2)),
                Axiom("DisjointWith", (first, pick([second, related()]))),
                Axiom("SubPropertyChain", pick(CHAINS)),
                Axiom("InverseOf", pick([(R, S), (T, U)])),
                pick(
                    [Axiom("Transitive", (T,)), Axiom("SubPropertyOf", (R, T)), Axiom("Range", (pick([R, T]), first))]
                ),
            ]
        )

    def ontology(self):
        if self.flavour == "horn":
            return Ontology((*MORE_CLASSES, R, S, T, U), tuple(dict.fromkeys(self.horn_axiom() for _ in range(10))))
        size = self.random.randint(2, 8 if self.flavour in ("roles", "inverses", "chains") else 5)
        axioms = tuple(dict.fromkeys(self.axiom() for _ in range(size)))
        return Ontology((*CLASSES, R, S, T, U, *DATA, *INDIVIDUALS), axioms)

    def observations(self, count):
        concepts = dict.fromkeys(self.concept(self.random.choice([0, 1, 1, 2])) for _ in range(count))
        return [Observation(concept, self.random.random() < 0.65) for concept in concepts]

    def question(self):
        return self.observations(self.random.randint(1, 4)), self.concept(self.random.choice([0, 1, 2]))
