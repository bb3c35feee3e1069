"""Soft trees, grey boxes and action-influence models, each over three seeds.

    python benchmarks/surrogates.py --mnist FILE --agents DIR [--json]

FILE is a CSV file of 5,000 MNIST digits, with 784 pixels and then the digit. DIR holds the Stable-Baselines3 state
dicts dqn_CartPole-v1.pth and dqn_MountainCar-v0.pth. Figures are means over the seeds. `effect_sign` is the least of
the three environments' means.
"""

import argparse
import json
import os
import sys
import tomllib
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.tree import DecisionTreeClassifier
from torch import nn

import cemap
from cemap.environments.agent import greedy, load_agent
from cemap.environments.arena import Arena
from cemap.environments.environment import name_things, open_environment
from cemap.environments.settings import Agent, Gym, Normalization
from cemap.surrogates.explaining.paths import probabilities_of
from cemap.surrogates.fitting.counterfactuals import learn_influence
from cemap.surrogates.models.grey_box import UNLABELLED, GreyBoxSettings, black_box, train_grey_box, white_box
from cemap.surrogates.models.influence import InfluenceSettings

TEMPLATES = Path(cemap.__file__).with_name("templates")
OUTPOST = tomllib.loads((TEMPLATES / "outpost.toml").read_text())
DIGITS = list("0123456789")
MNIST_TREE = {"depth": 8, "shift": 1, "steps": 6000, "balance": 1, "weight_decay": 1}  # chosen on digits in no test set
MOTION = [("position", "*", "velocity"), ("velocity", "*", "position")]
BALANCE = [("cart velocity", "*", "cart position"), ("pole spin", "*", "pole angle"), ("pole angle", "*", "pole spin")]
BALANCE += [(cause, "*", "cart velocity") for cause in ("pole angle", "pole spin")]
GAMES = {
    "cartpole": ("CartPole-v1", InfluenceSettings(tuple(BALANCE), ("pole angle", "cart position"))),
    "mountaincar": ("MountainCar-v0", InfluenceSettings(tuple(MOTION), ("position",))),
    "outpost": (OUTPOST["data"]["environment"], InfluenceSettings(**OUTPOST["surrogates"]["action_influence"])),
}


def teacher(images, digits, steps=900):
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 5, 2, 2), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 32, 3, 2, 1), nn.BatchNorm2d(32)),
        *(nn.ReLU(), nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(), nn.Linear(64, 10)),
    )
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for rows in torch.randint(len(images), (steps, 64)):
        batch = torch.tensor(images[rows]).roll(torch.randint(-2, 3, (2,)).tolist(), (2, 3))
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(batch), torch.tensor(digits[rows])).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def mnist(path, seed):
    table = np.loadtxt(path, delimiter=",", dtype=np.float32)
    images, digits = table[:, :-1].reshape(-1, 1, 28, 28) / 255, table[:, -1].astype(int)
    train, test, known, truth = train_test_split(images, digits, test_size=1000, random_state=seed, stratify=digits)
    torch.manual_seed(seed)
    model = teacher(train, known)
    wrapped = cemap.wrap(model, train, DIGITS)

    def accuracy(**settings):
        explainer = cemap.fit_surrogate(wrapped, "soft_tree", train, known, seed=seed, **MNIST_TREE, **settings)
        leaves = [each.evidence["probabilities"] for each in explainer.explain_batch(test)]
        return np.mean([int(max(leaf, key=leaf.get)) for leaf in leaves] == truth)

    cart = DecisionTreeClassifier(max_leaf_nodes=256, random_state=seed).fit(train.reshape(len(train), -1), known)
    return {
        "soft_tree_mnist": accuracy(),
        "soft_tree_mnist_hard_labels": accuracy(targets="labels"),
        "cart_mnist": cart.score(test.reshape(len(test), -1), truth),
        "network_mnist": np.mean(model(torch.tensor(test)).argmax(dim=1).numpy() == truth),
    }


def grey_box(_, seed):
    warnings.simplefilter("ignore", ConvergenceWarning)
    x, digits = load_digits(return_X_y=True)
    train, test, known, truth = train_test_split(x, digits, test_size=500, random_state=seed, stratify=digits)
    given, _ = train_test_split(np.arange(len(train)), train_size=100, random_state=seed, stratify=known)
    labels, settings = (
        np.where(np.isin(np.arange(len(train)), given), known, UNLABELLED),
        GreyBoxSettings(black_box="mlp"),
    )
    grey, figures = train_grey_box(train, labels, np.zeros((len(train), 10)), settings, seed)
    white = white_box(train[given], known[given], 10, settings, seed)
    black = SelfTrainingClassifier(black_box(settings, seed), settings.confidence).fit(train / 16, labels)
    alone, together = (np.mean(probabilities_of(each, test).argmax(axis=1) == truth) for each in (white, grey))
    return {
        "grey_box_gain": together - alone,
        "white_box": alone,
        "grey_box": together,
        "black_box": black.score(test / 16, truth),
        "model_labelled": figures["model_labelled"],
    }


def agent_in(game, folder):
    settings = Gym(environment=GAMES[game][0])
    environment = open_environment(settings, folder)
    names = name_things(settings, environment)
    agent = Agent(f"dqn_{settings.environment}.pth")
    if game == "outpost":
        agent = Agent(
            str(TEMPLATES / "outpost-agent.zip"), normalization=Normalization(**OUTPOST["agent"]["normalization"])
        )
    return load_agent(agent, environment, names.actions, folder).network, Arena(environment, names)


def clones(folder, seed):
    figures = {}
    for game in ("cartpole", "mountaincar"):
        (network, arena), name = agent_in(game, folder), GAMES[game][0]
        train, test = (arena.play(greedy(network), 30, 2 * seed + part).states for part in (0, 1))
        wrapped = cemap.wrap(network.module, train, arena.names.actions, scores="q_values")
        explainer = cemap.fit_surrogate(wrapped, "soft_tree", environment=name, depth=4, seed=seed)
        for row in cemap.compare(explainer, train, test[:: -(-len(test) // 2000)], environment=name, seed=1000 + seed):
            figures[f"{row['method']}_{game}"] = row["reward"]
            figures |= {f"{row['method']}_{game}_{key}": row[key] for key in row if key.endswith("fidelity")}
    return figures


def influence(folder, seed):
    figures = {}
    for game, (_, settings) in GAMES.items():
        network, arena = agent_in(game, folder)
        found = learn_influence(greedy(network), arena, settings, seed)[1]
        figures |= {
            f"{key}_{game}": found[key] for key in ("effect_sign", "false_effects", "next_action", "next_action_tree")
        }
    return {key: value for key, value in figures.items() if value is not None}


def main():
    parts = {each.__name__: each for each in (mnist, clones, influence, grey_box)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mnist", type=Path, required=True, metavar="FILE")
    parser.add_argument("--agents", type=Path, required=True, metavar="DIR")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--json", action="store_true")
    arguments, figures = parser.parse_args(), {}
    os.environ["OMP_NUM_THREADS"] = "1"  # for the workers, which have a core each
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        jobs = [
            (seed, pool.submit(parts[name], arguments.mnist if name == "mnist" else arguments.agents, seed))
            for name in arguments.only
            for seed in arguments.seeds
        ]
        for seed, job in jobs:
            print(f"seed {seed}:", *(f"{key} {value:.4g}" for key, value in job.result().items()), file=sys.stderr)
            for key, value in job.result().items():
                figures.setdefault(key, []).append(value)
    means = {key: fmean(values) for key, values in figures.items()}
    if signs := [value for key, value in means.items() if key.startswith("effect_sign")]:
        means["effect_sign"] = min(signs)
    print(json.dumps(means) if arguments.json else "\n".join(f"{key}: {value:.4g}" for key, value in means.items()))


if __name__ == "__main__":
    main()
