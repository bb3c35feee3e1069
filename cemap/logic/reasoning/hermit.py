"""Asks HermiT, the Java reasoner that ships with owlready2, for a second opinion.

HermiT gets one merged file without imports, so it has no reason to use the network. It is started directly, because
owlready2's `sync_reasoner` has no time limit.
"""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from cemap.errors import CemapError
from cemap.logic import datatypes, limits
from cemap.logic.functional import can_write, functional_syntax
from cemap.logic.ontology import Ontology
from cemap.logic.syntax import CEMAP, THING, XSD, And, Axiom, Class, Concept, Datatype, Literal, walk

_DATATYPES = {*datatypes.KNOWN, XSD + "dateTimeStamp"}


def can_use(axiom: Axiom) -> bool:
    """HermiT is told to skip the datatypes that are not part of OWL, such as xsd:date."""
    terms = list(walk(*axiom.operands))
    types = [term.iri for term in terms if isinstance(term, Datatype)]
    types += [term.datatype for term in terms if isinstance(term, Literal) and not term.language]
    return can_write(axiom) and all(iri in _DATATYPES or not iri.startswith(XSD) for iri in types)


def unsatisfiable_classes(ontology: Ontology) -> list[Concept]:
    output = _run(ontology, ["--unsatisfiable"], "Classes equivalent to")
    named = {Class(iri) for iri in re.findall(r"^\t(.+)$", output, re.MULTILINE)}
    return [concept for concept in ontology.classes if concept in named]


def possible(ontology: Ontology, cases: Sequence[Sequence[Concept]], reuse: bool = False) -> list[bool]:
    """For each case, whether one thing can be in all of its concepts.

    With `reuse`, HermiT first tries one thing for all that are related and of one class, which suits large ontologies.
    """
    probes = {Class(f"{CEMAP}probe:{number}"): And((THING, THING, *case)) for number, case in enumerate(cases)}
    axioms = tuple(Axiom("SubClassOf", pair) for pair in probes.items())
    probed = replace(ontology, entities=(*ontology.entities, *probes), axioms=ontology.axioms + axioms)
    requests = [*["--expansion=reuse"] * reuse, *(f"--consistency=<{probe.iri}>" for probe in probes)]
    output = _run(probed, requests, f"probe:{len(cases) - 1}> is ")
    return [f"<{probe.iri}> is satisfiable" in output for probe in probes]


def _run(ontology: Ontology, requests: Sequence[str], sign_of_success: str) -> str:
    if (java := shutil.which("java")) is None:
        raise CemapError("HermiT needs Java, and there is no `java` on the PATH. Install it, or leave out --hermit.")
    jar = files("owlready2") / "hermit" / "HermiT.jar"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ontology.ofn")
        path.write_text(functional_syntax(ontology), encoding="utf-8")
        options = ["--no-prefixes", "--ignoreUnsupportedDatatypes", "--consistency", *requests, path.as_uri()]
        command = [java, "-Dfile.encoding=UTF-8", "-cp", str(jar), "org.semanticweb.HermiT.cli.CommandLine", *options]
        try:
            done = subprocess.run(
                command, capture_output=True, encoding="utf-8", errors="replace", timeout=limits.HERMIT_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise CemapError(
                f"HermiT gave no answer in {limits.HERMIT_SECONDS} seconds. Leave out --hermit."
            ) from error
    if "InconsistentOntologyException" in done.stderr or "owl#Thing is not satisfiable" in done.stdout:
        raise CemapError(
            "HermiT finds the ontology inconsistent, through axioms that cemap does not use in full. "
            "Run `cemap check` without --hermit to list them, and correct the one at fault."
        )
    if done.returncode or sign_of_success not in done.stdout:
        cause = (done.stderr.strip() or "no message").splitlines()[0].rpartition("Exception: ")[2][:300]
        raise CemapError(f"HermiT refused the ontology: {cause} Correct that, or leave out --hermit.")
    return done.stdout
