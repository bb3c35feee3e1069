"""Explanations of the blood cells and the restaurant reviews, beside two peers on the same test rows.

    python benchmarks/real_data.py DATA [cells] [cells-ontology] [reviews] [reviews-ontology]

DATA holds wbcatt/ and cebab/, each with its model.py. The peers read the concepts with logistic probes, and explain
with a scikit-learn tree, or with a logic explained network if torch-explain is installed.
"""

import logging
import runpy
import sys
import tempfile
import time
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from rule_peers import logic_network_rules, probe_readings, score_rules, tree_rules

import cemap

ASPECTS = {"food": "Food", "service": "Service", "ambiance": "Ambiance", "noise": "Noise"}


@dataclass
class Task:
    model: torch.nn.Module
    classes: list[str]
    inputs: dict  # by split
    labels: dict
    columns: list[str]
    options: dict  # for cemap.fit
    ontology: Path
    concepts: dict
    features: dict  # what the network's last layer reads, by split
    last_layer: torch.nn.Module


def cells(data: Path, scratch: Path) -> Task:
    code = runpy.run_path(str(data / "wbcatt" / "model.py"))
    zipfile.ZipFile(data / "wbcatt" / "cells.zip").extractall(scratch)
    model, labels = code["build"](), {split: pd.read_csv(scratch / f"{split}.csv") for split in ("fit", "test")}
    inputs = {split: [scratch / split / name for name in table.img_name] for split, table in labels.items()}

    def features(paths):
        pixels = np.array([Image.open(path).resize((64, 64), Image.BILINEAR) for path in paths])
        return model[:-1](torch.tensor(pixels).permute(0, 3, 1, 2) / 255)

    concepts = {"cytoplasm_vacuole": "hasPart some Vacuole", "granularity": "hasPart some Granule"}
    columns, found = list(labels["fit"].columns[2:]), {split: features(paths) for split, paths in inputs.items()}
    about = {"preprocess": {"size": 64}}, data / "wbcatt" / "cells.omn", concepts, found, model.fc
    return Task(model, code["CLASSES"], inputs, labels, columns, *about)


def reviews(data: Path, scratch: Path) -> Task:
    code = runpy.run_path(str(data / "cebab" / "model.py"))
    model, tokenizer = code["build"](), code["tokenizer"]()
    labels = {split: pd.read_csv(data / "cebab" / f"{split}.csv") for split in ("fit", "test")}
    labels["test"] = labels["test"].dropna(subset="label")
    inputs = {split: list(table.text) for split, table in labels.items()}

    def features(texts):
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        mask = batch["attention_mask"][..., None]
        return (model.encoder(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)

    concepts = {
        column: {"Positive": f"praises some {name}", "Negative": f"criticises some {name}", "unknown": None}
        for column, name in ASPECTS.items()
    }
    found = {
        s: torch.cat([features(texts[n : n + 64]) for n in range(0, len(texts), 64)]) for s, texts in inputs.items()
    }
    about = {"preprocess": tokenizer}, data / "cebab" / "reviews.omn", concepts, found, model.head
    labels = {split: table[["label", *ASPECTS]].reset_index(drop=True) for split, table in labels.items()}
    return Task(model, code["CLASSES"], inputs, labels, list(ASPECTS), *about)


def by_cemap(task: Task, with_ontology: bool) -> dict:
    options = task.options | ({"ontology": task.ontology, "concepts": task.concepts} if with_ontology else {})
    start = time.process_time()
    explainer = cemap.fit(task.model, task.inputs["fit"], task.labels["fit"], outputs=task.classes, **options)
    seconds = time.process_time() - start
    audit = explainer.audit(task.inputs["test"], task.labels["test"]).to_dict()
    justified = [each for each in explainer.explain_batch(task.inputs["test"]) if each.verdict == "justified"]
    cited = [each.justifications[0].observations for each in justified]
    return {
        "correct": audit["correct"],
        "precision": (audit.get("rules") or {}).get("precision"),
        "rules": (audit.get("rules") or {}).get("count"),
        "observations": np.median(list(map(len, cited))),
        "words": np.median([len(each.text.split()) for each in justified]),
        "only denials": np.mean([not any(claim.holds for claim in claims) for claims in cited]),
        "output_only": audit["controls"]["output_only"],
        "untrained": audit["controls"]["untrained"],
        "CPU s": seconds,
    }


def by_peers(task: Task) -> dict[str, dict]:
    with torch.no_grad():
        outputs = {split: task.last_layer(values).argmax(1).numpy() for split, values in task.features.items()}
    start = time.process_time()
    truths, readings = probe_readings(task.features, task.labels, task.columns)
    probing, rows = time.process_time() - start, {}
    for name, learn in (("probes and a tree", tree_rules), ("probes and a LEN", logic_network_rules)):
        start = time.process_time()
        if rules := learn(truths["fit"], outputs["fit"]):
            seconds = probing + time.process_time() - start
            rows[name] = score_rules(rules, truths["test"], readings, outputs["test"]) | {"CPU s": seconds}
    return rows


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    names, rows = sys.argv[2:] or ["cells", "cells-ontology", "reviews", "reviews-ontology"], {}
    for load in (cells, reviews):
        if wanted := [name for name in names if name.startswith(load.__name__)]:
            with tempfile.TemporaryDirectory() as scratch:
                with torch.no_grad():
                    task = load(Path(sys.argv[1]), Path(scratch))
                rows |= {(name, "cemap"): by_cemap(task, name.endswith("ontology")) for name in wanted}
                rows |= {(load.__name__, peer): row for peer, row in by_peers(task).items()}
    print(pd.DataFrame(rows).T.astype(float).round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
