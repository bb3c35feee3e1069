"""Mined rules as an OWL file in Manchester syntax, which is the user's from the moment that they edit it.

A condition's label is also its definition, so that an explanation can never quote another threshold than the one
that was used. No axiom relates two conditions, so the rules name one action whatever the mappers answer.
"""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from cemap.environments.names import class_name
from cemap.rules.conditions import Condition, Membership
from cemap.rules.mining.forks import MinedRule

_SEAL = "# Mined by cemap. It is mined again only while it is unchanged: {}\n"
_OPENING = """\
#
# Edit it here or in Protégé, and run the study again. To start afresh, delete it.
# - Change a threshold or a weight in the label of a condition. The label is what cemap reads.
# - Add a condition as a class whose label has the same form.
# - Change, add or remove rules. Where two apply to one state, they must name the same action.

Prefix: : <http://cemap.example/rules#>
Prefix: owl: <http://www.w3.org/2002/07/owl#>
Prefix: rdfs: <http://www.w3.org/2000/01/rdf-schema#>

Ontology: <http://cemap.example/rules>
"""


def rule_file(
    rules: Sequence[MinedRule],
    remarks: Sequence[str],
    concepts: Mapping[str, Condition],
    actions: Sequence[str],
    goal: str,
) -> str:
    """`remarks` has one for each rule, and `concepts` are the user's own."""
    taken = {class_name(words) for words in (*actions, *concepts)}

    def fresh(name: str) -> str:
        taken.add(name := next(each for n in count(1) if (each := f"{name}{n if n > 1 else ''}") not in taken))
        return name

    names = {condition: class_name(words) for words, condition in concepts.items()}
    used = dict.fromkeys(condition for rule in rules for condition, _ in rule.conditions)
    mined = [condition for condition in used if condition not in names]
    names |= {condition: fresh(_suggested_name(condition)) for condition in mined}
    aims = [fresh("PursuesGoal")] if goal else []
    frames = ["# Rules"]
    for number, (rule, remark) in enumerate(zip(rules, remarks, strict=True), 1):
        body = " and ".join(f"{'' if holds else 'not '}{names[condition]}" for condition, holds in rule.conditions)
        heads = [class_name(actions[rule.action]), *aims]
        frames.append(
            _frame(fresh(f"Rule{number}"), f"is covered by rule {number}", remark, body or "owl:Thing", heads)
        )
    frames.append("# Conditions")
    frames += [_frame(names[condition], f"has {condition.say()}") for condition in mined]
    if concepts:
        frames.append("# Your concepts, which the study file defines")
        frames += [_frame(class_name(words), words) for words in concepts]
    frames.append("# Actions")
    frames += [_frame(class_name(words), words) for words in actions]
    frames += [_frame(name, f"has a reason to {goal.removeprefix('to ')}") for name in aims]
    frames.append(f"DisjointClasses: {', '.join(map(class_name, actions))}")
    text = _OPENING + "\n" + "\n\n".join(frames) + "\n"
    return _seal(text.encode()) + text


def is_edited(path: Path) -> bool:
    """Whether the file exists and is anything but what cemap wrote."""
    if not path.exists():
        return False
    first, _, rest = path.read_bytes().partition(b"\n")
    return first + b"\n" != _seal(rest).encode()


def _seal(content: bytes) -> str:
    return _SEAL.format(hashlib.sha256(content).hexdigest()[:16])


def _suggested_name(condition: Condition) -> str:
    if isinstance(condition, Membership):
        return f"Listed{class_name(condition.variable)}"
    terms = (f"{'Minus' if weight < 0 else 'Plus'}{class_name(name)}" for name, weight in condition.terms[:2])
    return "High" + "".join(terms).removeprefix("Plus") + "AndMore" * (len(condition.terms) > 2)


def _frame(name: str, label: str, remark: str = "", definition: str = "", above: Sequence[str] = ()) -> str:
    lines = [f"Class: {name}", f"Annotations: rdfs:label {_quoted(label)}"]
    if remark:
        lines.append(f"Annotations: rdfs:comment {_quoted(remark)}")
    if definition:
        lines.append(f"EquivalentTo: {definition}")
    if above:
        lines.append(f"SubClassOf: {', '.join(above)}")
    return "\n    ".join(lines)


def _quoted(text: str) -> str:
    return '"' + " ".join(text.split()).replace("\\", "\\\\").replace('"', '\\"') + '"'
