"""Every search method on the paper's nine pairs at complexity 2: loss and time."""

import argparse
import time
from dataclasses import replace
from statistics import fmean, stdev

import torch
from activations import TAPS, load_pairs

from cemap.mapping.config import SearchConfig
from cemap.mapping.design import design_mappers
from cemap.mapping.tasks import Splits

METHODS = {
    "Manual mappers": {"searches": (), "baselines": SearchConfig().baselines},
    "DARTS-CM, first order": {},
    "DARTS-CM, second order": {"searches": ("second_order",)},
    "XNAS": {"searches": ("xnas",)},
    "Random search": {"searches": ("random",)},
    "Reduced operations, 200 epochs": {"operations": "reduced", "search_epochs": 200, "search_patience": 30},
    "Composite operations": {"operations": "composite"},
    "Six nodes": {"nodes": 6},
    "DAG cells": {"topology": "dag"},
    "Width 64": {"search_widths": (64, 64), "width": 64},
}


def run(pairs: dict[str, list[Splits]], config: SearchConfig) -> dict[tuple[str, int], list[dict[str, float]]]:
    """The scores of the four mappers of each concept and trial."""
    scores: dict[tuple[str, int], list[dict[str, float]]] = {}
    for problems in pairs.values():
        for candidate in design_mappers(problems, TAPS, config, 0, torch.device("cpu"), calibrated=False):
            card = candidate.mapper.card
            scores.setdefault((card.concept, card.design.trial), []).append(card.scores)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    pairs, reference = load_pairs(), None
    print("| Method | Validation loss, chosen | Test loss, chosen | Against manual | Test loss, all | CPU seconds |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, settings in METHODS.items():
        start = time.process_time()
        scores = run(pairs, replace(SearchConfig(arguments.trials, ("first_order",), baselines={}), **settings))
        seconds = time.process_time() - start
        chosen = {key: min(mappers, key=lambda each: each["val_loss"]) for key, mappers in scores.items()}
        reference = reference or chosen
        gaps: dict[str, list[float]] = {}
        for key, each in chosen.items():
            gaps.setdefault(key[0], []).append(each["test_loss"] - reference[key]["test_loss"])
        by_pair = [fmean(each) for each in gaps.values()]
        figures = [
            *(f"{fmean(each[loss] for each in chosen.values()):.4f}" for loss in ("val_loss", "test_loss")),
            f"{fmean(by_pair):+.4f} ± {stdev(by_pair) / len(by_pair) ** 0.5:.4f}" if chosen is not reference else "",
            f"{fmean(each['test_loss'] for mappers in scores.values() for each in mappers):.4f}",
            f"{seconds:.0f}",
        ]
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
