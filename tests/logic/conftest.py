from pathlib import Path

import pytest

import cemap
from cemap.logic import Observation, Reasoner, read_ontology

BUILDINGS = Path(cemap.__file__).parent / "ontologies" / "buildings.owl"
PIZZA = Path(__file__).parent / "pizza"


@pytest.fixture(scope="session")
def buildings():
    return read_ontology(BUILDINGS)


@pytest.fixture(scope="session")
def pizza():
    return read_ontology(PIZZA / "manchester.owl")


@pytest.fixture
def manchester(tmp_path):
    """Reads an ontology from the frames given."""

    def read(frames):
        path = tmp_path / "frames.owl"
        path.write_text(f"Prefix: : <http://example.org/t#>\nOntology: <http://example.org/t>\n{frames}\n")
        return read_ontology(path)

    return read


def observe(ontology, text):
    """Observations separated by semicolons. One that starts with a minus does not hold."""
    parts = [part.strip() for part in text.split(";") if part.strip()]
    return [Observation(ontology.parse(part.lstrip("-")), not part.startswith("-")) for part in parts]


def conclusion_of(verdict, target):
    return None if verdict == "inconsistent" else Observation(target, verdict == "entailed")


def ask(ontology, observed, target):
    """The verdict, and its justification if it has one."""
    reasoner, observations, concept = Reasoner(ontology), observe(ontology, observed), ontology.parse(target)
    verdict = reasoner.verdict(observations, concept)
    return verdict, reasoner.justify(observations, conclusion_of(verdict, concept))
