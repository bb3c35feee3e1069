"""Times cemap's reasoner against one HermiT kept warm, on the buildings ontology and any others that are given.

    python benchmarks/reasoner.py [path/to/xtrains.owl]

Each question is different and is asked once, of a reasoner that starts cold. Its time covers the verdict and the
first justification, English included. Undetermined questions have no justification, so they are not among the cases.
HermiT gives the verdict alone, and its start is not counted. All times are CPU times. Needs a JDK.
"""

import argparse
import dataclasses
import random
import statistics
import sys
import time
from pathlib import Path

from warm_hermit import SIDES, ask_hermit, probes

import cemap
from cemap.logic import Observation, Ontology, Reasoner, read_ontology
from cemap.logic.syntax import OWL, Class, Individual, Property, Restriction, statements, walk

BUILDINGS = Path(cemap.__file__).parent / "ontologies" / "buildings.owl"
VERDICTS = ("entailed", "refuted", "inconsistent")


def questions(ontology, count, seed):
    """Equally many of each verdict. Observations are the ontology's own restrictions on its most used property."""
    axioms = [axiom for axiom in ontology.axioms if axiom.kind in ("SubClassOf", "EquivalentTo")]
    parts = [part for axiom in axioms for operand in axiom.operands for part in statements(operand)]
    restrictions = [part for part in parts if isinstance(part, Restriction) and part.quantifier in ("some", "min")]
    property = statistics.mode(part.property for part in restrictions if not part.property.is_data)
    features = list(dict.fromkeys(part for part in restrictions if part.property == property))
    fillers = set(walk(*features))
    targets = [concept for concept in ontology.classes if concept not in fillers]
    generator, reasoner = random.Random(seed), Reasoner(ontology)
    found = {verdict: {} for verdict in VERDICTS}
    for _ in range(200 * count):
        chosen = generator.sample(features, generator.randint(len(features) // 2, len(features)))
        observations = tuple(Observation(feature, generator.random() < 0.35) for feature in chosen)
        target = generator.choice(targets)
        cases = found.get(reasoner.verdict(observations, target))
        if cases is not None and len(cases) < count // len(found):
            cases.setdefault((frozenset(observations), target), (observations, target))
        if all(len(cases) == count // len(found) for cases in found.values()):
            break
    mixed = [case for cases in found.values() for case in cases.values()]
    return generator.sample(mixed, len(mixed))


def time_ours(ontology, cases):
    """The seconds to build the reasoner, the seconds for each case, and the verdicts."""
    start = time.process_time()
    reasoner = Reasoner(ontology)
    building, seconds, verdicts = time.process_time() - start, [], []
    for observations, target in cases:
        start = time.process_time()
        verdict = reasoner.verdict(observations, target)
        conclusion = None if verdict == "inconsistent" else Observation(target, verdict == "entailed")
        assert verdict not in VERDICTS or reasoner.justify(observations, conclusion).text
        seconds.append(time.process_time() - start)
        verdicts.append(verdict)
    return building, seconds, verdicts


def enlarged(ontology, times):
    """The ontology beside renamed copies of itself. The same questions then have the same answers."""

    def renamed(item, suffix):
        if isinstance(item, tuple):
            return tuple(renamed(part, suffix) for part in item)
        if isinstance(item, Class | Property | Individual):
            return item if item.iri.startswith(OWL) else dataclasses.replace(item, iri=item.iri + suffix)
        if dataclasses.is_dataclass(item):
            return type(item)(*(renamed(getattr(item, field.name), suffix) for field in dataclasses.fields(item)))
        return item

    suffixes = ["", *(f"_{copy}" for copy in range(1, times))]
    entities = dict.fromkeys(entity for suffix in suffixes for entity in renamed(ontology.entities, suffix))
    axioms = tuple(axiom for suffix in suffixes for axiom in renamed(ontology.axioms, suffix))
    return Ontology(tuple(entities), axioms, ontology.labels)


def compare(path, count, seed):
    ontology = read_ontology(path)
    cases = questions(ontology, count, seed)
    building, seconds, verdicts = time_ours(ontology, cases)
    _, larger_seconds, larger_verdicts = time_ours(enlarged(ontology, 10), cases)
    answers = ask_hermit(ontology, [each for case in cases for each in probes(case)])
    theirs = [tuple(zip(*pair, strict=True)) for pair in zip(answers[::2], answers[1::2], strict=True)]
    agreeing = sum(
        SIDES[verdict] == SIDES[again] == sides
        for verdict, again, (sides, _) in zip(verdicts, larger_verdicts, theirs, strict=True)
    )
    hermit = [sum(taken) for _, taken in theirs]
    median, larger, total = statistics.median(seconds), statistics.median(larger_seconds), building + sum(seconds)
    print(f"{path.name}: {len(ontology.axioms)} axioms, {len(cases)} cases, {agreeing} verdicts agree with HermiT")
    for label, taken, remark in (
        ("cemap, median case", median, f"90% within {1000 * statistics.quantiles(seconds, n=10)[-1]:.1f} ms"),
        ("HermiT, median case", statistics.median(hermit), f"{statistics.median(hermit) / median:.1f} times as long"),
        ("cemap, all cases", total, "including building the reasoner"),
        ("HermiT, all cases", sum(hermit), f"{sum(hermit) / total:.1f} times as long"),
        ("cemap, 10 x the axioms", larger, f"median case; {larger / median:.1f} times as long"),
    ):
        print(f"  {label:24}{1000 * taken:10,.2f} ms  {remark}")
    return agreeing == len(cases)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("ontologies", nargs="*", type=Path, metavar="ONTOLOGY", help="such as XTRAINS")
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    met = [compare(path, arguments.cases, arguments.seed) for path in (BUILDINGS, *arguments.ontologies)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
