"""Seeded questions about a large ontology. They are drawn from its stated axioms, with no help from a reasoner."""

import random
from collections import defaultdict

from cemap.logic import Observation
from cemap.logic.reasoning.inclusions import inclusions
from cemap.logic.syntax import And, Class, Restriction


class Questions:
    def __init__(self, ontology, seed):
        self.random = random.Random(seed)
        self.parents, self.children, self.relations = defaultdict(list), defaultdict(list), defaultdict(list)
        self.definitions = []
        for axiom in ontology.axioms:
            for sub, sup in inclusions(axiom) if axiom.kind in ("SubClassOf", "EquivalentTo") else ():
                if isinstance(sub, And) and isinstance(sup, Class):
                    self.definitions.append((sub.operands, sup))
                for part in (sup.operands if isinstance(sup, And) else (sup,)) if isinstance(sub, Class) else ():
                    if isinstance(part, Class):
                        self.parents[sub].append(part)
                        self.children[part].append(sub)
                    elif isinstance(part, Restriction) and part.quantifier == "some" and isinstance(part.filler, Class):
                        self.relations[sub].append(part)
        self.classes = list(self.parents)
        self.related = list(self.relations)

    def draw(self, count):
        kinds = (self.ancestor, self.defined, self.inherited, self.two_steps, self.cousin, self.stranger, self.denied)
        found = {}
        while len(found) < count:
            observations, target = kinds[len(found) % len(kinds)]()
            if target not in {each.concept for each in observations}:
                found[tuple(observations), target] = None
        return list(found)

    def wander(self, start, edges, most):
        for _ in range(self.random.randint(1, most)):
            start = self.random.choice(edges.get(start) or [start])
        return start

    def ancestor(self):
        kind = self.random.choice(self.classes)
        return [Observation(kind, True)], self.wander(kind, self.parents, 6)

    def defined(self):
        """The parts of a definition, sometimes less one."""
        parts, kind = self.random.choice(self.definitions)
        kept = self.random.sample(parts, len(parts) - (self.random.random() < 0.3))
        return [Observation(part, True) for part in kept], self.random.choice(
            [kind, self.wander(kind, self.parents, 2)]
        )

    def inherited(self):
        kind = self.random.choice(self.related)
        relation = self.random.choice(self.relations[kind])
        target = Restriction(relation.property, "some", self.wander(relation.filler, self.parents, 3))
        return [Observation(self.wander(kind, self.children, 3), True)], target

    def two_steps(self):
        """These follow only through a chain or a transitive property."""
        while True:
            kind = self.random.choice(self.related)
            first = self.random.choice(self.relations[kind])
            if further := self.relations.get(first.filler):
                second = self.random.choice(further)
                property = self.random.choice([first.property, second.property])
                return [Observation(kind, True)], Restriction(property, "some", second.filler)

    def cousin(self):
        kind = self.random.choice(self.classes)
        return [Observation(kind, True)], self.wander(self.wander(kind, self.parents, 2), self.children, 2)

    def stranger(self):
        *kinds, target = self.random.sample(self.classes, self.random.randint(2, 3))
        return [Observation(kind, True) for kind in kinds], target

    def denied(self):
        kind = self.random.choice(self.classes)
        return [Observation(self.wander(kind, self.parents, 4), False)], kind
