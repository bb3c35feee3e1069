"""How long a reason takes when 300 concepts lie in exclusive groups, as a ratio to flat conjunctions in the same run.

Each of 200 classes is defined by one value from each of DEFINING groups. The mappers' answers are simulated, with the
same noise for both ontologies.

    python benchmarks/exclusive_groups.py [DEFINING]
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from cemap.explain.justifier import Justifier
from cemap.logic import read_ontology
from cemap.networks.outputs import Outputs

GROUPS, VALUES, CLASSES, INPUTS = 50, 6, 200, 30
NAMES = [[f"Part{group}Colour{value}" for value in range(VALUES)] for group in range(GROUPS)]


def ontology(definitions, exclusive):
    lines = ["Prefix: : <http://example.org/birds#>", "Ontology: <http://example.org/birds>"]
    for names in NAMES:
        lines += [f"Class: {name}" for name in names]
        lines += [
            f"DisjointClasses: {', '.join(names)}",
            f"Class: owl:Thing SubClassOf: {' or '.join(names)}",
        ] * exclusive
    lines += [f"Class: Bird{n} EquivalentTo: {' and '.join(parts)}" for n, parts in enumerate(definitions)]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "birds.omn").write_text("\n".join(lines))
        return read_ontology(path)


def main():
    random, defining = np.random.default_rng(0), int(sys.argv[1]) if sys.argv[1:] else 8
    values = random.integers(VALUES, size=(CLASSES, GROUPS))
    definitions = [[NAMES[g][row[g]] for g in random.choice(GROUPS, defining, replace=False)] for row in values]
    outputs = Outputs("multiclass", tuple(f"Bird{n}" for n in range(CLASSES)))
    for margin in (7, 5):
        classes, seconds = random.integers(CLASSES, size=INPUTS), {}
        truths = (values[classes, :, None] == np.arange(VALUES)).reshape(INPUTS, -1)
        readings = 1 / (1 + np.exp(-margin * (2 * truths - 1) - 1.5 * random.standard_normal(truths.shape)))
        scores = np.eye(CLASSES)[classes] + 1e-3 * random.random((INPUTS, CLASSES))
        for name in ("flat", "exclusive"):
            justifier = Justifier(ontology(definitions, name == "exclusive"), outputs, np.ravel(NAMES).tolist(), 0.5)
            start = time.process_time()
            found = [justifier.explain(*row) for row in zip(scores, readings, strict=True)]
            seconds[name] = (time.process_time() - start) / INPUTS
            cited = np.median([len(each.reason.observations) for each in found if each.reason])
            verdicts = dict(Counter(each.verdict for each in found))
            print(f"Margin {margin}, {name}: {1000 * seconds[name]:.1f} ms, {cited:.0f} observations, {verdicts}")
        print(f"Ratio: {seconds['exclusive'] / seconds['flat']:.1f}")


if __name__ == "__main__":
    main()
