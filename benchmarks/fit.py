"""CPU time, peak memory and `correct` of `cemap.fit`, on public data. It uses only what the first release had too.

    python benchmarks/fit.py cells FOLDER      # with WBCAtt's cells.zip, cells.omn and a model.py
    python benchmarks/fit.py reviews FOLDER    # with CEBaB's fit.csv and test.csv, reviews.omn and a model.py
    python benchmarks/fit.py birds --concepts 300 --inputs 500

Put another release first on PYTHONPATH to compare with it. `correct` is on the test rows, which `fit` never sees.
"""

import argparse
import inspect
import io
import json
import resource
import runpy
import tempfile
import time
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

import cemap

FLAGS = {"cytoplasm_vacuole": "hasPart some Vacuole", "granularity": "hasPart some Granule"}


def camel(words):
    return "".join(word.capitalize() for word in words.replace("-", " ").replace("_", " ").split())


def cells(arguments, scratch):
    source, archive = (
        runpy.run_path(str(arguments.folder / "model.py")),
        zipfile.ZipFile(arguments.folder / "cells.zip"),
    )
    (ontology := scratch / "cells.omn").write_text(
        (arguments.folder / "cells.omn").read_text()
        + "\nClass: <http://www.w3.org/2002/07/owl#Thing> SubClassOf: Leukocyte\n"
    )
    archive.extractall(scratch)

    def part(name):
        table = pd.read_csv(io.BytesIO(archive.read(f"{name}.csv")))
        labels = {concept: table[column] == "yes" for column, concept in FLAGS.items()}
        for column in table.columns[2:].drop(list(FLAGS)):
            for value in sorted(set(table[column])):
                labels[f"has{camel(column)} some {camel(value)}{camel(column)}"] = table[column] == value
        labels |= {each: table.label == each for each in source["CLASSES"]}
        return [str(scratch / name / file) for file in table.img_name], pd.DataFrame(labels)

    return source["build"](), part("fit"), part("test"), ontology, source["CLASSES"], {"preprocess": {"size": 64}}


def reviews(arguments, scratch):
    source = runpy.run_path(str(arguments.folder / "model.py"))
    tokenizer, takes_text = source["tokenizer"](), "learn_rules" in inspect.signature(cemap.fit).parameters

    def part(name):
        table = pd.read_csv(arguments.folder / f"{name}.csv")
        table = table[table.label.notna()] if name == "test" else table
        labels = {
            f"{verb} some {aspect.capitalize()}": (table[aspect] == value).where(table[aspect].notna()).astype(float)
            for aspect in ("food", "service", "ambiance", "noise")
            for verb, value in (("praises", "Positive"), ("criticises", "Negative"))
        }
        texts = list(table.text)
        tokens = (
            texts if takes_text else dict(tokenizer(texts, padding="max_length", max_length=48, return_tensors="np"))
        )
        return tokens, pd.DataFrame(labels).reset_index(drop=True)

    options = {"preprocess": tokenizer} if takes_text else {}
    return source["build"](), part("fit"), part("test"), arguments.folder / "reviews.omn", source["CLASSES"], options


def birds(arguments, scratch):
    """Made up: each of 20 classes is defined by 8 of the concepts, and the other concepts vary freely."""
    random, count, classes = np.random.default_rng(0), arguments.concepts, [f"Bird{n}" for n in range(20)]
    defining = random.random((len(classes), count)).argsort(axis=1) < 8
    lines = ["Prefix: : <http://example.org/birds#>", "Ontology: <http://example.org/birds>"]
    lines += [f"Class: Trait{n}" for n in range(count)]
    for name, traits in zip(classes, defining, strict=True):
        lines.append(f"Class: {name} EquivalentTo: {' and '.join(f'Trait{n}' for n in np.flatnonzero(traits))}")
    (ontology := scratch / "birds.omn").write_text("\n".join([*lines, f"DisjointClasses: {', '.join(classes)}"]))
    model = nn.Sequential(nn.Linear(count, count, bias=False), nn.Tanh(), nn.Linear(count, len(classes), bias=False))
    model[0].weight.data, model[2].weight.data = torch.eye(count), torch.tensor(2.0 * defining - 1).float()

    def part(size):
        facts = defining[random.integers(len(classes), size=size)] | (
            ~defining.any(0) & (random.random((size, count)) < 0.3)
        )
        inputs = (2.0 * facts - 1 + 0.3 * random.normal(size=facts.shape)).astype(np.float32)
        return inputs, {f"Trait{n}": facts[:, n] for n in range(count)}

    return model, part(arguments.inputs), part(100), ontology, classes, {}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", choices=["cells", "reviews", "birds"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--concepts", type=int, default=300)
    parser.add_argument("--inputs", type=int, default=500)
    parser.add_argument("--thorough", action="store_true")
    parser.add_argument("--save", type=Path, help="a folder for the bundle")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        model, train, test, ontology, classes, options = globals()[arguments.data](arguments, Path(scratch))
        fit, options = cemap.fit, options | ({"thorough": True} if arguments.thorough else {})
        start = time.process_time()
        explainer = fit(model, *train, ontology, classes, **options)
        figures = {"seconds": time.process_time() - start, "megabytes": resource.getrusage(0).ru_maxrss // 1024}
        if arguments.save:
            explainer.save(arguments.save)
        audit = explainer.audit(*test).to_dict()
    figures |= {"auroc": np.mean([each["auroc"] for each in audit["concepts"].values() if each["auroc"] is not None])}
    figures |= {"correct": audit["correct"], **audit["controls"]}
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
