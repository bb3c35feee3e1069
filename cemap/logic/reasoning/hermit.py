"""Asks HermiT, the Java reasoner that ships with owlready2, which classes are unsatisfiable.

HermiT gets one merged file without imports, so it has no reason to use the network. It is started directly, because
owlready2's `sync_reasoner` has no time limit.
"""

import re
import shutil
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

from cemap.errors import CemapError
from cemap.logic import limits
from cemap.logic.functional import functional_syntax
from cemap.logic.ontology import Ontology
from cemap.logic.syntax import Class, Concept


def unsatisfiable_classes(ontology: Ontology) -> list[Concept]:
    if (java := shutil.which("java")) is None:
        raise CemapError("HermiT needs Java, and there is no `java` on the PATH. Install it, or leave out --hermit.")
    jar = files("owlready2") / "hermit" / "HermiT.jar"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ontology.ofn")
        path.write_text(functional_syntax(ontology), encoding="utf-8")
        options = ["--no-prefixes", "--ignoreUnsupportedDatatypes", "--consistency", "--unsatisfiable", path.as_uri()]
        command = [java, "-Dfile.encoding=UTF-8", "-cp", str(jar), "org.semanticweb.HermiT.cli.CommandLine", *options]
        try:
            done = subprocess.run(
                command, capture_output=True, encoding="utf-8", errors="replace", timeout=limits.HERMIT_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise CemapError(
                f"HermiT gave no answer in {limits.HERMIT_SECONDS} seconds. Leave out --hermit."
            ) from error
    if "InconsistentOntologyException" in done.stderr:
        raise CemapError(
            "HermiT finds the ontology inconsistent, through axioms that cemap does not use in full. "
            "Run `cemap check` without --hermit to list them, and correct the one at fault."
        )
    if done.returncode or "Classes equivalent to" not in done.stdout:
        cause = (done.stderr.strip() or "no message").splitlines()[0].rpartition("Exception: ")[2][:300]
        raise CemapError(f"HermiT refused the ontology: {cause} Correct that, or leave out --hermit.")
    named = {Class(iri) for iri in re.findall(r"^\t(.+)$", done.stdout, re.MULTILINE)}
    return [concept for concept in ontology.classes if concept in named]
