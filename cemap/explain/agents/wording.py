"""An ontology's labels as what an agent saw and did: "O in the top-left and the centre", "played bottom-right"."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from cemap.explain.agents.rules import GOAL, RULE, parts
from cemap.explain.explanation import Claim, Fact
from cemap.logic import Concept, Observation, Ontology, phrase
from cemap.logic.english.words import is_adjective, is_predicate, listed, without_article, words
from cemap.logic.names import is_opaque
from cemap.logic.syntax import And, Class, Not
from cemap.rules.conditions import OPPOSITES, tightest

_PAST = {
    **{verb: f"{verb}ed" for verb in ("attack", "call", "climb", "defend", "fold", "jump", "open", "pass", "pick")},
    **{verb: f"{verb}ed" for verb in ("gather", "play", "pull", "push", "stay", "steer", "train", "turn", "wait")},
    **{verb: f"{verb}d" for verb in ("accelerate", "brake", "close", "fire", "move", "place", "raise", "rotate")},
    **{"apply": "applied", "buy": "bought", "coast": "coasted", "do": "did", "drive": "drove", "drop": "dropped"},
    **{"go": "went", "hit": "hit", "hold": "held", "keep": "kept", "run": "ran", "sell": "sold", "shoot": "shot"},
    **{"stand": "stood", "stick": "stuck", "stop": "stopped", "swing": "swung", "take": "took"},
    **{"build": "built", "walk": "walked"},
}
_OPPOSITES = OPPOSITES | {"equal to": "other than", "in": "outside"}
_COMPARISON = re.compile(rf"(.+) ({'|'.join(_OPPOSITES)}) ([-−+]?\.?\d\S*|{{.*}})")
_PLACE = re.compile(r"(.+ (?:in|on|at)) (the .+)")


def readable(ontology: Ontology, name: str, holds: bool = True) -> str:
    """An action or a concept as a caption: "play top-right", "no X in the centre", "tilt at most 0.1"."""
    text, as_it_stands = _sight(ontology, Observation(ontology.parse(name), holds))
    return text.removeprefix("that ") if as_it_stands else f"not {text}"


def labelled_for_proofs(ontology: Ontology, actions: Sequence[str], concepts: Sequence[str]) -> Ontology:
    """A proof speaks of the state as "it", so each label that is no predicate becomes one.

    Otherwise a step would read "it is a fire the main engine". A class that goes by its label keeps it.
    """
    labels, wording = dict(ontology.labels), Wording(ontology, (), ())
    chosen, seen = ({ontology.parse(name) for name in names} for names in (actions, concepts))
    for concept in ontology.classes:
        if not isinstance(concept, Class) or is_opaque(concept.iri) or is_predicate(label := _label(ontology, concept)):
            continue
        if concept in chosen:
            labels[concept.iri] = f"has a reason to {wording.do(concept)}"
        elif GOAL.fullmatch(label):
            labels[concept.iri] = f"has a reason {label}"
        elif RULE.fullmatch(label):
            labels[concept.iri] = f"is covered by {label}"
        elif concept in seen and not is_adjective(label):
            labels[concept.iri] = f"has {label}"
    return replace(ontology, labels=tuple(sorted(labels.items())))


class Wording:
    def __init__(self, ontology: Ontology, concepts: Sequence[str], unsaid: Collection[Concept]) -> None:
        """A labelled class that is defined by observations is said in their place, unless it is one of `unsaid`."""
        self._ontology = ontology
        self._concepts = {name: ontology.parse(name) for name in concepts}
        definitions = [
            (frozenset(map(_observation, parts(definition, And))), named)
            for axiom in ontology.axioms
            if axiom.kind == "EquivalentTo"
            for named in axiom.operands
            for definition in axiom.operands
            if isinstance(named, Class) and named.iri in ontology.names.labels and named not in unsaid
            if isinstance(definition, And | Not)
        ]
        self._shorthands = sorted(definitions, key=lambda shorthand: -len(shorthand[0]))

    def did(self, action: Concept) -> str:
        """Follows "it"."""
        verb, space, rest = _label(self._ontology, action).partition(" ")
        return _PAST[verb] + space + rest if verb in _PAST else f"chose {self.option(action)}"

    def do(self, action: Concept) -> str:
        """Follows "to" or "not"."""
        label = _label(self._ontology, action)
        return label if label.partition(" ")[0] in _PAST else f"choose '{label}'"

    def option(self, action: Concept) -> str:
        """Follows "chose"."""
        label = _label(self._ontology, action)
        return f"to {label}" if label.partition(" ")[0] in _PAST else f"'{label}'"

    def saw(self, facts: Sequence[Claim | Fact]) -> str:
        """Follows "it"."""
        return self._seeing(facts, "saw", "did not see") if facts else "needed to see nothing"

    def seen(self, facts: Sequence[Claim | Fact]) -> str:
        """Follows "had it"."""
        return self._seeing(facts, "seen", "not seen")

    def things(self, concepts: Sequence[str]) -> str:
        observations = (Observation(self._concepts[name], True) for name in concepts)
        return _listed([_sight(self._ontology, observation)[0] for observation in observations], "and")

    def _seeing(self, facts: Sequence[Claim | Fact], verb: str, denial: str) -> str:
        observations = [Observation(self._concepts[fact.concept], fact.holds) for fact in facts]
        sights = [_sight(self._ontology, observation) for observation in self._shortened(observations)]
        seen, unseen = ([text for text, holds in sights if holds == side] for side in (True, False))
        if not seen:
            return f"{denial} {_listed(unseen, 'or')}"
        return f"{verb} {_listed(tightest(seen), 'and')}" + (f" but not {_listed(unseen, 'or')}" if unseen else "")

    def _shortened(self, observations: Sequence[Observation]) -> list[Observation]:
        left, named = list(observations), []
        for definition, concept in self._shorthands:
            if definition.issubset(left):
                left = [observation for observation in left if observation not in definition]
                named.append(Observation(concept, True))
        return sorted([*left, *named], key=lambda observation: not observation.holds)


def _label(ontology: Ontology, concept: Concept) -> str:
    return words(concept, ontology.names) if isinstance(concept, Class) else ontology.show(concept)


def _sight(ontology: Ontology, observation: Observation) -> tuple[str, bool]:
    """Words to follow "saw", and False if they still have to be denied."""
    label, holds = _label(ontology, observation.concept), observation.holds
    if not isinstance(observation.concept, Class) or (is_predicate(label) and not label.startswith("has ")):
        said = phrase(ontology, observation)
        return said.removeprefix("has ") if said.startswith("has ") else f"that it {said}", True
    thing = label.removeprefix("has ")
    if holds:
        return thing, True
    if comparison := _COMPARISON.fullmatch(thing):
        return f"{comparison[1]} {_OPPOSITES[comparison[2]]} {comparison[3]}", True
    if thing != label and not thing.startswith(("the ", "its ", "no ", "nothing ")):
        return f"no {without_article(thing)}", True
    return thing, False


def _observation(literal: Concept) -> Observation:
    return Observation(literal.operand, False) if isinstance(literal, Not) else Observation(literal, True)


def _listed(sights: Sequence[str], conjunction: str) -> str:
    """What is in several places is named once."""
    places: dict[str, list[str]] = defaultdict(list)
    for sight in sights:
        found = _PLACE.fullmatch(sight)
        places[found[1] if found else sight] += [found[2]] if found else []
    groups = [
        f"{thing} {listed(where, 'or' if thing.startswith(('no ', 'nothing ')) else conjunction)}" if where else thing
        for thing, where in places.items()
    ]
    return listed(groups, conjunction, comma=any(len(where) > 1 for where in [*places.values()][:-1]))
