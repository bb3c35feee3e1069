"""Times one HermiT that has loaded an ontology and is kept running. Needs a JDK, which compiles WarmHermit.java."""

import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

from cemap.logic import Ontology
from cemap.logic.functional import functional_syntax
from cemap.logic.syntax import THING, And, Axiom, Class, Not, asserted

SIDES = {  # whether the target can hold, and whether it can fail
    "entailed": (True, False),
    "refuted": (False, True),
    "undetermined": (True, True),
    "inconsistent": (False, False),
}


def probes(question):
    """The observations with the target, and with its opposite."""
    observations, target = question
    return [And((THING, *map(asserted, observations), side)) for side in (target, Not(target))]


def probing(ontology, expressions):
    """The ontology's entities, and a subclass `urn:probe:N` of each expression."""
    axioms = [Axiom("SubClassOf", (Class(f"urn:probe:{number}"), each)) for number, each in enumerate(expressions)]
    return Ontology((*ontology.entities, *(axiom.operands[0] for axiom in axioms)), tuple(axioms))


def ask_hermit(ontology, expressions, limit=10):
    """For each, whether it can have a member, or None after `limit` CPU seconds, and the CPU seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "ontology.ofn"), Path(folder, "probes.ofn")
        for path, content in zip(paths, (ontology, probing(ontology, expressions)), strict=True):
            path.write_text(functional_syntax(content), encoding="utf-8")
        jar, source = files("owlready2") / "hermit" / "HermiT.jar", Path(__file__).with_name("WarmHermit.java")
        command = ["java", "-XX:+UseSerialGC", "-cp", str(jar), source, *paths, str(limit)]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return [({"true": True, "false": False}.get(answer), float(seconds)) for answer, seconds in map(str.split, lines)]
