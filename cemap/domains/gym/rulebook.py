"""An ontology, mined or written by hand, tied to an agent's actions and to conditions on its states."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import cast

import numpy as np

from cemap.environments.names import class_name
from cemap.environments.vocabulary import Described
from cemap.errors import CemapError
from cemap.explain.agents.rules import parts
from cemap.explain.agents.wording import readable
from cemap.logic import Concept, Observation, Ontology, Reasoner, phrase
from cemap.logic.english.words import capitalised
from cemap.logic.syntax import And, Class, Not, statements
from cemap.rules.conditions import Condition, Variables, parse_condition, spelling, tightest

MEANT = r"(?i)\s*has (?!a reason).*\d"  # a label that was meant as a condition


@dataclass(frozen=True)
class BoundRules:
    ontology: Ontology
    actions: tuple[Concept, ...]
    conditions: dict[Concept, Condition]  # the classes that get a mapper
    declared: frozenset[Concept]  # those of them that the study file defines

    def labels(self, variables: Variables) -> dict[str, np.ndarray]:
        return {self.ontology.show(concept): condition(variables) for concept, condition in self.conditions.items()}


@dataclass(frozen=True)
class RuleScore:
    name: str
    conditions: list[str]
    action: str
    support: float  # the share of states to which it applies
    precision: float | None  # the share of those in which the agent took its action


@dataclass(frozen=True)
class Scores:
    """With the true concepts, not the mapped ones."""

    rules: list[RuleScore]
    fidelity: float  # the share of states in which the rules name the agent's action
    clashes: float  # the share that the ontology rules out, as when two rules name different actions


def bind(ontology: Ontology, file: str, actions: Sequence[str], described: Described) -> BoundRules:
    found = [_find(ontology, words) for words in actions]
    if None in found:
        words = actions[found.index(None)]
        raise CemapError(
            f"{file} has no class for the action `{words}`. Add one named {class_name(words)}, or change data.actions."
        )
    outputs = tuple(each for each in found if each)
    conditions: dict[Concept, Condition] = {}
    for words, condition in described.concepts.items():
        if concept := _find(ontology, words):
            conditions[concept] = condition
        else:
            warnings.warn(f"{file} has no class {class_name(words)}, so `{words}` is not mapped.", stacklevel=2)
    declared = frozenset(conditions)
    unread: dict[Concept, tuple[str, CemapError]] = {}
    for concept in ontology.classes:
        label = ontology.names.labels.get(concept.iri, "") if isinstance(concept, Class) else ""
        if concept in conditions or concept in outputs:
            continue
        try:
            conditions[concept] = parse_condition(re.sub(r"(?i)^\s*has ", "", label), list(described.variables))
        except CemapError as error:
            unread[concept] = label, error
    needed = _undefined(ontology, outputs, set(conditions))
    for concept, (label, fault) in sorted(unread.items(), key=lambda item: not re.match(MEANT, item[1][0])):
        if concept in needed or re.match(MEANT, label):
            cause = f"its label is not usable: {fault}" if label else "it has no label that states a condition."
            raise CemapError(
                f"{file}: cemap cannot tell which states are {ontology.show(concept)}, because the study file "
                f"does not define it and {cause}"
            )
    if not conditions:
        raise CemapError(
            f"{file} has no condition on a state, so there is nothing to map. If the agent always takes one action, "
            "check its mean reward; otherwise add a concept under [data.concepts]."
        )
    return BoundRules(ontology, outputs, conditions, declared)


def score(book: BoundRules, variables: Variables, actions: np.ndarray) -> Scores:
    """By asking the reasoner, so that it holds for whatever the user has written."""
    reasoner = Reasoner(book.ontology)
    truths, kind = np.unique(np.stack(list(book.labels(variables).values()), 1), axis=0, return_inverse=True)
    cases = [[Observation(*each) for each in zip(book.conditions, map(bool, row), strict=True)] for row in truths]

    def verdicts(concept: Concept) -> np.ndarray:
        return np.array([reasoner.verdict(case, concept) for case in cases])[kind.ravel()]

    rules = []
    for number, (premise, action) in enumerate(_rules(book), 1):
        applies = verdicts(premise) == "entailed"
        precision = float((actions[applies] == book.actions.index(action)).mean()) if applies.any() else None
        named = isinstance(premise, Class) and premise not in book.conditions
        name = _caption(book, premise).removeprefix("it is covered by ") if named else f"rule {number}"
        said, does = _said(book, premise), _caption(book, action)
        rules.append(RuleScore(capitalised(name), said, does, float(applies.mean()), precision))
    chosen = np.stack([verdicts(action) for action in book.actions], 1)[np.arange(len(actions)), actions]
    return Scores(rules, float((chosen == "entailed").mean()), float((chosen == "inconsistent").mean()))


def _find(ontology: Ontology, words: str) -> Concept | None:
    """By name, or else by label."""
    named = [each for each in ontology.classes if ontology.show(each).casefold() == class_name(words).casefold()]
    labels = {iri for iri, label in ontology.labels if spelling(label) == spelling(words)}
    return next(
        iter(named or [each for each in ontology.classes if isinstance(each, Class) and each.iri in labels]), None
    )


def _implications(ontology: Ontology) -> Iterator[tuple[Concept, Concept]]:
    """Each (premise, conclusion) that an axiom states."""
    for axiom in ontology.axioms:
        operands = cast(tuple[Concept, ...], axiom.operands)
        if axiom.kind == "EquivalentTo":
            yield from permutations(operands, 2)
        elif axiom.kind == "SubClassOf":
            yield from ((operands[0], part) for part in parts(operands[1], And))


def _undefined(ontology: Ontology, actions: Sequence[Concept], known: set[Concept]) -> set[Concept]:
    """The classes that the actions rest on, and that are not known and rest on nothing."""
    premises = defaultdict(list)
    for premise, conclusion in _implications(ontology):
        premises[conclusion].append(premise)
    found: set[Concept] = set()
    seen = {*actions, *known}
    pending: list[tuple[Concept, Concept | None]] = [(action, None) for action in actions]
    while pending:
        concept, parent = pending.pop()
        grounds = [premise for premise in premises[concept] if premise != parent]
        if not grounds and parent and isinstance(concept, Class):
            found.add(concept)
        fresh = {each for premise in grounds for each in statements(premise)} - seen
        seen |= fresh
        pending += [(each, concept) for each in fresh]
    return found


def _rules(book: BoundRules) -> list[tuple[Concept, Concept]]:
    return [(premise, action) for premise, action in _implications(book.ontology) if action in book.actions]


def _said(book: BoundRules, premise: Concept) -> list[str]:
    definitions = [body for body, name in _implications(book.ontology) if name == premise]
    is_defined, said = len(definitions) == 1 and premise not in book.conditions, []
    for part in parts(definitions[0] if is_defined else premise, And):
        concept, holds = (part.operand, False) if isinstance(part, Not) else (part, True)
        if concept in book.declared:
            said.append(_caption(book, concept, holds))
        elif concept in book.conditions:
            said.append(book.conditions[concept].say(holds))
        else:
            said.append(f"it {phrase(book.ontology, Observation(part, True))}")
    return tightest(said)


def _caption(book: BoundRules, concept: Concept, holds: bool = True) -> str:
    return readable(book.ontology, book.ontology.show(concept), holds)
