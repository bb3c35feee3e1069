"""Population training against a plain PyTorch loop, on the paper's protocol for one main network.

Three concepts and five trials; each has a second-order search, four stacks of its cell and four manual baselines.
"""

import argparse
import json
import sys
import time
from dataclasses import replace
from statistics import fmean

import torch
from activations import TAPS, load_pairs
from plain_search import EPOCHS_TRAINED, run_trial

from cemap.mapping.config import SearchConfig
from cemap.mapping.design import design_mappers
from cemap.mapping.tasks import Splits, standardisation

AUTHORS_WIDTHS = {"search_widths": (128, 64, 32, 16), "width": (32, 64, 128, 256)}
QUICK_EPOCHS = 4


def stacked(problems: list[Splits], protocol: SearchConfig) -> tuple[list[float], dict[str, int]]:
    candidates = design_mappers(problems, TAPS, protocol, 0, torch.device("cpu"), calibrated=False)
    searches = {id(each.search_curves): len(each.search_curves.train) for each in candidates if each.search_curves}
    epochs = {"search": sum(searches.values()), "fit": sum(len(each.curves.train) for each in candidates)}
    return [candidate.mapper.card.scores["test_loss"] for candidate in candidates], epochs


def one_at_a_time(problems: list[Splits], protocol: SearchConfig) -> tuple[list[float], dict[str, int]]:
    losses = []
    EPOCHS_TRAINED.clear()
    for problem in problems:
        mean, spread = standardisation(torch.from_numpy(problem.train.activations.joined(TAPS)))
        data = {
            part: ((torch.from_numpy(split.activations.joined(TAPS)) - mean) / spread, torch.tensor(labels).float())
            for part, split in vars(problem).items()
            for labels in split.labels.values()
        }
        for _ in range(protocol.trials):
            losses += run_trial(data, protocol, seed=len(losses))
    return losses, dict(EPOCHS_TRAINED)


def main() -> None:
    pairs = load_pairs()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", choices=pairs, default="Commercial")
    parser.add_argument("--quick", action="store_true", help=f"{QUICK_EPOCHS} epochs for each search and fit")
    parser.add_argument("--authors-widths", action="store_true", help=str(AUTHORS_WIDTHS))
    parser.add_argument("--threads", type=int, default=1, help="for both ways; a Tune trial gets 1 on a busy cluster")
    parser.add_argument("--json", action="store_true", help="end with one line of JSON")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    protocol = SearchConfig(searches=("second_order",), **(AUTHORS_WIDTHS if arguments.authors_widths else {}))
    if arguments.quick:
        protocol = replace(protocol, search_epochs=QUICK_EPOCHS, epochs=QUICK_EPOCHS)
    problems, seconds, losses = pairs[arguments.network], [], []
    for way in (stacked, one_at_a_time):
        way(problems[:1], replace(protocol, trials=1, search_epochs=1, epochs=1))  # so that imports are not timed
        start = time.perf_counter()
        each, epochs = way(problems, protocol)
        seconds.append(time.perf_counter() - start)
        losses.append(fmean(each))
        print(
            f"{way.__name__}: {len(each)} mappers in {seconds[-1]:.1f} s, test loss {losses[-1]:.4f}, epochs {epochs}",
            file=sys.stderr,
        )
    result = {"speedup": seconds[1] / seconds[0], "loss": losses[0], "baseline_loss": losses[1]}
    print(
        json.dumps(result) if arguments.json else f"{result['speedup']:.1f} times as fast; guessing has a loss of 0.693"
    )


if __name__ == "__main__":
    main()
