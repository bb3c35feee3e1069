"""The agent that a study names, as a main network whose input is a state as the environment gives it."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from cemap.environments.environment import Environment
from cemap.environments.normalization import read_normalization
from cemap.environments.rollouts import Policy, mean_reward
from cemap.environments.sb3 import USE_FACTORY, SavedPolicy, read_policy, read_weights
from cemap.environments.sb3_matching import as_played, require_unnormalised
from cemap.environments.settings import Agent, Normalization
from cemap.errors import CemapError
from cemap.inputs.kinds import ArrayInput
from cemap.networks.factories import build_model
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.stack import ACTIVATIONS, Part, Stack


@dataclass(frozen=True)
class LoadedAgent:
    network: MainNetwork
    activation: str | None = None  # of a Stable-Baselines3 policy
    rival: tuple[str, MainNetwork] | None = None  # where the activation is a guess: the same weights with another


@dataclass(frozen=True)
class Trial:
    """Mean rewards over a few episodes, which show whether the agent was loaded as it was trained."""

    agent: float
    random: float
    rival: float | None


def load_agent(settings: Agent, environment: Environment, actions: tuple[str, ...], folder: Path) -> LoadedAgent:
    path = folder / Path(settings.weights).expanduser() if settings.weights else None
    if settings.factory or not path:
        if settings.activation:
            raise CemapError("agent.activation is for Stable-Baselines3. Your factory's module has its own; remove it.")
        spec = _input(_normalization(settings, folder), environment)
        module = _users_module(settings.factory, path, folder)
        return LoadedAgent(_tried(MainNetwork(module, spec, Outputs("action", actions, settings.values)), environment))
    saved = read_policy(path)
    if not settings.normalization:
        require_unnormalised(saved, path)
    if saved.subclass and not settings.activation:
        raise CemapError(
            f"{path} has a policy class from {saved.subclass}, whose constructor may set an activation that the file "
            f"does not record. If it changes only that or the layers' widths, set agent.activation. {USE_FACTORY}"
        )
    spec, outputs = _input(_normalization(settings, folder), environment), Outputs("action", actions, saved.values)
    saved = as_played(saved, environment, spec.mean is not None, path)

    def network(activation: str) -> MainNetwork:
        stack, module = _stacked(saved, activation, environment)
        return MainNetwork(module, spec, outputs, stack)

    activation = _activation(settings.activation or saved.activation or saved.default_activation, path)
    if settings.activation and saved.activation and activation != _activation(saved.activation, path):
        raise CemapError(f"{path} was trained with {saved.activation}, not {activation}. Remove agent.activation.")
    if settings.activation or saved.activation or len(saved.layers) == 1:
        return LoadedAgent(network(activation), activation)
    other = "tanh" if activation == "relu" else "relu"
    return LoadedAgent(network(activation), activation, (other, network(other)))


def greedy(network: MainNetwork) -> Policy:
    def choose(states: np.ndarray) -> np.ndarray:
        with network.running(), torch.no_grad():
            return network.logits(network.tensors(states)).argmax(1).numpy()

    return choose


def try_out(agent: LoadedAgent, environment: Environment, max_steps: int, seed: int) -> Trial:
    random = np.random.default_rng(seed)
    return Trial(
        mean_reward(environment, greedy(agent.network), max_steps, seed),
        mean_reward(
            environment, lambda states: random.integers(environment.actions, size=len(states)), max_steps, seed
        ),
        mean_reward(environment, greedy(agent.rival[1]), max_steps, seed) if agent.rival else None,
    )


def warn_of_doubts(agent: LoadedAgent, trial: Trial, environment: Environment) -> None:
    if agent.rival:
        warnings.warn(
            f"A state dict does not name its activation, so cemap assumes {agent.activation}, the default. The agent "
            f"scores {trial.agent:.4g} with it, and {trial.rival:.4g} with {agent.rival[0]}. A good score does not "
            "prove it right: set agent.activation, or give the model's .zip.",
            stacklevel=2,
        )
    unsolved = environment.solved_at is not None and trial.agent < environment.solved_at
    if unsolved or trial.agent <= trial.random:
        solved = f", and {environment.solved_at:.4g} counts as solved" if unsolved else ""
        warnings.warn(
            f"The agent scores {trial.agent:.4g}, where random play scores {trial.random:.4g}{solved}. If it did "
            "better in training, check agent.normalization, agent.activation and the environment's wrappers.",
            stacklevel=2,
        )


def _users_module(factory: str, weights: Path | None, folder: Path) -> nn.Module:
    module = build_model(factory, folder)
    try:
        if weights:
            module.load_state_dict(read_weights(weights))
    except RuntimeError as error:
        raise CemapError(f"{weights} is not the state dict of what {factory} builds. {error}") from None
    return module


def _tried(network: MainNetwork, environment: Environment) -> MainNetwork:
    try:
        network.run(np.stack([environment.first_state] * 2))
    except Exception as error:
        raise CemapError(
            f"The agent must take a batch of {environment.input.dtype} states, each of shape {environment.shape}, and "
            f"give {environment.actions} scores for each. {type(error).__name__}: {error}"
        ) from None
    return network


def _normalization(settings: Agent, folder: Path) -> Normalization | None:
    if isinstance(settings.normalization, Normalization):
        return settings.normalization
    if settings.normalization.lower() in ("", "none"):
        return None
    return read_normalization(folder / Path(settings.normalization).expanduser())


def _input(normalization: Normalization | None, environment: Environment) -> ArrayInput:
    spec = environment.input
    if normalization is None:
        return spec
    if environment.categories:
        raise CemapError(f"The states of {environment.name} are discrete. Remove agent.normalization.")
    if {len(normalization.mean), len(normalization.std)} != {environment.size}:
        raise CemapError(
            f"agent.normalization has {len(normalization.mean)} means and {len(normalization.std)} deviations, but a "
            f"state of {environment.name} has {environment.size} numbers. Give the statistics of this agent."
        )
    return replace(spec, mean=normalization.mean, std=normalization.std, clip=normalization.clip)


def _activation(name: str, path: Path) -> str:
    known = {kind.replace("_", ""): kind for kind in ACTIVATIONS}
    if (plain := name.lower().replace("_", "").removeprefix("torch.").removeprefix("nn.")) not in known:
        raise CemapError(f"The activation of {path} must be one of {', '.join(ACTIVATIONS)}, not {name}. {USE_FACTORY}")
    return known[plain]


def _stacked(saved: SavedPolicy, activation: str, environment: Environment) -> tuple[Stack, nn.Module]:
    parts = [Part("input", "one_hot", environment.categories) if environment.categories else Part("input", "flatten")]
    weights: dict[str, torch.Tensor] = {}
    for number, (weight, bias) in enumerate(saved.layers, 1):
        name = f"dense{number}" if number < len(saved.layers) else "actions"
        parts += [Part(name, "linear", tuple(weight.shape[::-1])), Part(f"hidden{number}", activation)]
        weights |= {f"{name}.weight": weight, f"{name}.bias": bias}
    stack = Stack(tuple(parts[:-1]))
    with torch.random.fork_rng(devices=[]):
        module = stack.build()
    module.load_state_dict(weights)
    return stack, module.eval()
