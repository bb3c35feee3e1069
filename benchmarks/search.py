"""Population training against a plain PyTorch loop and against vmap, on the paper's protocol for one main network.

Three concepts and five trials; each has a second-order search, four stacks of its cell and four manual baselines.
Times are CPU seconds. With `CC=` in the environment, populations run without their compiled kernels.
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from statistics import fmean

import torch
from activations import TAPS, load_pairs
from plain_search import Data, run_trial
from vmap_search import run_trials

from cemap.mapping.config import SearchConfig
from cemap.mapping.design import design_mappers
from cemap.mapping.tasks import Splits, standardisation

AUTHORS_WIDTHS = {"search_widths": (128, 64, 32, 16), "width": (32, 64, 128, 256)}
QUICK_EPOCHS = 4


def members(problems: list[Splits], config: SearchConfig) -> list[dict[str, Data]]:
    tensors = []
    for problem in problems:
        mean, spread = standardisation(torch.from_numpy(problem.train.activations.joined(TAPS)))
        data = {
            part: ((torch.from_numpy(split.activations.joined(TAPS)) - mean) / spread, torch.tensor(labels).float())
            for part, split in vars(problem).items()
            for labels in split.labels.values()
        }
        tensors.append(data)
    return tensors * config.trials


def population(problems: list[Splits], config: SearchConfig) -> list[float]:
    candidates = design_mappers(problems, TAPS, config, 0, torch.device("cpu"), calibrated=False)
    return [candidate.mapper.card.scores["test_loss"] for candidate in candidates]


def plain(problems: list[Splits], config: SearchConfig) -> list[float]:
    return [loss for seed, data in enumerate(members(problems, config)) for loss in run_trial(data, config, seed)]


def vmap(problems: list[Splits], config: SearchConfig) -> list[float]:
    return run_trials(members(problems, config), config)


def main() -> None:
    pairs = load_pairs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", choices=pairs, default="Commercial")
    parser.add_argument("--quick", action="store_true", help=f"{QUICK_EPOCHS} epochs for each search and fit")
    parser.add_argument("--authors-widths", action="store_true", help=str(AUTHORS_WIDTHS))
    parser.add_argument("--against", nargs="*", choices=["plain", "vmap"], default=["plain", "vmap"])
    parser.add_argument("--plain-trials", type=int, default=5, help="run only so many in the loop, and scale its time")
    parser.add_argument("--threads", type=int, default=1, help="for every way; a Tune trial gets 1 on a busy cluster")
    parser.add_argument("--json", action="store_true", help="end with one line of JSON")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    config = SearchConfig(searches=("second_order",), **(AUTHORS_WIDTHS if arguments.authors_widths else {}))
    if arguments.quick:
        config = replace(config, search_epochs=QUICK_EPOCHS, epochs=QUICK_EPOCHS)
    problems, seconds, losses = pairs[arguments.network], {}, {}
    for way in (population, *(each for each in (plain, vmap) if each.__name__ in arguments.against)):
        name, trials = way.__name__, arguments.plain_trials if way is plain else config.trials
        way(problems[:1], replace(config, trials=1, search_epochs=1, epochs=1, batch_size=500))  # for its imports
        start = time.process_time()
        losses[name] = fmean(way(problems, replace(config, trials=trials)))
        seconds[name] = (time.process_time() - start) * config.trials / trials
        speed = f"{seconds[name]:.1f} s, or {seconds[name] / seconds['population']:.1f} times the population's"
        print(f"{name}: {speed}; mean test loss {losses[name]:.4f}, where guessing has 0.693", file=sys.stderr)
    if arguments.json:
        result = {"loss": losses["population"]}
        if "plain" in seconds:
            result |= {"speedup": seconds["plain"] / seconds["population"], "baseline_loss": losses["plain"]}
        if "vmap" in seconds:
            result |= {"speedup_over_vmap": seconds["vmap"] / seconds["population"], "vmap_loss": losses["vmap"]}
        print(json.dumps(result))


if __name__ == "__main__":
    main()
