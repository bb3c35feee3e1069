"""Times the reasoner on a large ontology, and compares its verdicts with those of other reasoners.

    python benchmarks/large_ontology.py blood.owl --obo blood.obo --konclude Konclude

All times are CPU times. HermiT proves quickly that something is impossible, but on the Cell Ontology it cannot finish
most of the models that show something to be possible. So it gets all of the former and a sample of the latter, and
Konclude, another complete OWL reasoner, gets everything. The fit expects the Cell Ontology's names. Needs a JDK.
"""

import argparse
import contextlib
import io
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from large_questions import Questions
from reasoner import enlarged, time_ours
from warm_hermit import SIDES, ask_hermit, probes, probing

from cemap import cli
from cemap.logic import Observation, Reasoner, read_ontology
from cemap.logic.functional import functional_syntax
from cemap.logic.syntax import NOTHING

PARTS = ("check", "questions", "hermit", "fit", "scale")
POSSIBLE = 7  # tests that HermiT is given of those that need a model
PATIENCE = 2  # seconds for each


def timed(function, *arguments, **options):
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        result = function(*arguments, **options)
    return time.process_time() - start, result


def compare_hermit(ontology, expressions, expected):
    impossible = [each for each, possible in zip(expressions, expected, strict=True) if not possible]
    sample = [each for each, possible in zip(expressions, expected, strict=True) if possible][:POSSIBLE]
    answers = ask_hermit(ontology, impossible + sample, PATIENCE)
    for name, wanted, some in (
        ("impossible", False, answers[: len(impossible)]),
        ("possible", True, answers[len(impossible) :]),
    ):
        counts = Counter("stopped" if found is None else "agree" if found == wanted else "DIFFER" for found, _ in some)
        median = statistics.median(seconds for _, seconds in some)
        print(f"warm HermiT, {len(some)} {name} tests: {dict(counts)}, median {1000 * median:,.1f} ms")


def compare_konclude(program, ontology, expressions, expected, folder):
    probed, source, result = probing(ontology, expressions), folder / "probed.ofn", folder / "classes.xml"
    whole = replace(probed, axioms=ontology.axioms + probed.axioms)
    source.write_text(functional_syntax(whole, "<urn:probed>"), encoding="utf-8")
    subprocess.run([program, "classification", "-w", "2", "-i", source, "-o", result], check=True, capture_output=True)
    groups = (
        {each.get("IRI") for each in group} for group in ElementTree.parse(result).iterfind("{*}EquivalentClasses")
    )
    empty = next(group for group in groups if NOTHING.iri in group)
    differing = [n for n, possible in enumerate(expected) if (f"urn:probe:{n}" not in empty) != possible]
    print(f"Konclude agrees on {len(expected) - len(differing)} of {len(expected)} tests")
    for n in differing:
        print(f"  only {'cemap' if expected[n] else 'Konclude'} finds this possible: {ontology.show(expressions[n])}")


def compare_obo(ontology, path, questions, verdicts):
    """Ids without a prefix get other IRIs in OBO, so the questions go by their names."""
    other = read_ontology(path)
    reasoner, same = Reasoner(other), 0
    for (observations, target), verdict in zip(questions, verdicts, strict=True):
        observed = [Observation(other.parse(ontology.show(each.concept)), each.holds) for each in observations]
        found = reasoner.verdict(observed, other.parse(ontology.show(target)))
        same += found == verdict
        if found != verdict:
            print(f"  {[ontology.show(each.concept) for each in observations]}, {ontology.show(target)}: {found}")
    print(f"{path.name}: {len(other.axioms):,} axioms, {same} of {len(verdicts)} verdicts are the same")


def time_fit(path, reading):
    import numpy as np
    import pandas as pd
    import torch

    import cemap

    inputs = np.random.default_rng(0).normal(size=(300, 8)).astype("float32")
    model = torch.nn.Sequential(torch.nn.Linear(8, 3, bias=False), torch.nn.ReLU(), torch.nn.Linear(3, 2, bias=False))
    model[0].weight.data, model[2].weight.data = torch.eye(3, 8), torch.tensor([[1.0, 1, 0], [0, 0, 1]])
    kinds = inputs[:, :3].argmax(axis=1)
    labels = pd.DataFrame({name: kinds == kind for kind, name in enumerate(["B cell", "T cell", "neutrophil"])})
    outputs = ["'lymphocyte'", "'granulocyte'"]
    timed(cemap.fit, model, inputs, labels, outputs=["lymphocyte", "granulocyte"])  # pays for the imports
    seconds, _ = timed(cemap.fit, model, inputs, labels, path, outputs)
    print(f"fit with three columns: {seconds:.1f} s, which is {seconds - reading:.1f} s more than reading (goal 5)")


def time_scale(ontology, questions, folder):
    """Both sizes are read from functional syntax, in which the larger stays within the limit on a file's size."""
    checks, medians = [], []
    for times in (1, 10):
        larger, path = enlarged(ontology, times), folder / f"{times}.ofn"
        path.write_text(functional_syntax(larger), encoding="utf-8")
        checks.append(timed(cli.main, ["check", str(path)])[0])
        medians.append(statistics.median(time_ours(larger, questions)[1]))
    print(f"ten times the classes: check takes {checks[1] / checks[0]:.1f} times as long (goal 15), ", end="")
    print(f"and the median of {len(questions)} questions {medians[1] / medians[0]:.1f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("ontology", type=Path)
    parser.add_argument("--obo", type=Path, help="the same ontology in OBO format")
    parser.add_argument("--konclude", metavar="PROGRAM")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    reading, ontology = timed(read_ontology, arguments.ontology)
    print(f"{len(ontology.classes):,} classes and {len(ontology.axioms):,} axioms, read in {reading:.2f} s")
    questions = Questions(ontology, arguments.seed).draw(arguments.cases)
    if "check" in arguments.only:
        seconds, _ = timed(cli.main, ["check", str(arguments.ontology)])
        print(f"check: {seconds:.2f} s, {seconds / reading:.1f} times as long as reading (goal 3)")
    with tempfile.TemporaryDirectory() as folder:
        if "questions" in arguments.only:
            _, seconds, verdicts = time_ours(ontology, questions)
            median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=10)[-1]
            print(f"{dict(Counter(verdicts))}: median {1000 * median:.1f} ms (goal 20), ", end="")
            print(f"90% within {1000 * slow:.0f} ms, slowest {max(seconds):.1f} s")
            expressions = [each for question in questions for each in probes(question)]
            expected = [side for verdict in verdicts for side in SIDES[verdict]]
            if "hermit" in arguments.only:
                compare_hermit(ontology, expressions, expected)
            if arguments.konclude:
                compare_konclude(arguments.konclude, ontology, expressions, expected, Path(folder))
            if arguments.obo:
                compare_obo(ontology, arguments.obo, questions, verdicts)
        if "fit" in arguments.only:
            time_fit(arguments.ontology, reading)
        if "scale" in arguments.only:
            time_scale(ontology, questions[:60], Path(folder))


if __name__ == "__main__":
    main()
