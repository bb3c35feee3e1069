"""The episodes stage: states that an agent met, with the action that it preferred in each."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from cemap.environments.agent import greedy
from cemap.environments.environment import Environment
from cemap.environments.rollouts import collect
from cemap.environments.settings import Rollouts
from cemap.environments.vocabulary import MAX_VARIABLES
from cemap.errors import CemapError
from cemap.progress import Progress
from cemap.ray_runtime.actors import Part, PartedStage, rows_left, write_parts
from cemap.ray_runtime.cluster import Cluster
from cemap.ray_runtime.devices import claim_device
from cemap.seeds import derive_seed
from cemap.stages import Stage, key_of
from cemap.storage import Location
from cemap.study.subjects import SavedNetwork
from cemap.study.tables import read_columns

STATES_PER_PART = 1000


@dataclass(frozen=True)
class Collection:
    """One split's episodes."""

    stage: Stage
    split: str
    states: int
    rollouts: Rollouts
    seed: int


@dataclass(frozen=True)
class Played:
    states: np.ndarray
    actions: np.ndarray
    exploring: np.ndarray  # whether the state's episode had random actions
    rewards: np.ndarray  # one for each episode


class EpisodeWriter:
    def __init__(self, network: SavedNetwork, environment: Environment, cpus: int) -> None:
        claim_device(cpus)
        self.policy, self.environment = greedy(network.load()), environment

    def __call__(self, file: Location, part: tuple[Collection, int, int]) -> None:
        collection, number, states = part
        seed = derive_seed(collection.seed, collection.split, number)
        episodes = collect(self.environment, self.policy, collection.rollouts, states, seed)
        rows = [
            {
                "id": f"{collection.split}-{number:03}{index:03}-{step:04}",
                "split": collection.split,
                "episode": number * STATES_PER_PART + index,
                "explores": episode.explores,
                "reward": episode.reward,
                "action": action,
                "input": _file(state),
            }
            for index, episode in enumerate(episodes)
            for state, step, action in zip(episode.states, episode.steps, episode.actions, strict=True)
        ]
        file.write_table(pa.Table.from_pylist(rows))


def play(
    collections: list[Collection], network: SavedNetwork, environment: Environment, cluster: Cluster, progress: Progress
) -> None:
    if not (pending := [each for each in collections if not each.stage.done]):
        progress.skipped("Play episodes")
        return
    stages = []
    for each in pending:
        counts = [min(STATES_PER_PART, each.states - start) for start in range(0, each.states, STATES_PER_PART)]
        parts = [Part(count, (each, number, count)) for number, count in enumerate(counts)]
        stages.append(
            PartedStage.resumed(each.stage, parts, {"environment": environment.name, "examples": each.states})
        )
    with progress.step("Play episodes", rows_left(stages), "states") as advance:
        write_parts(stages, partial(EpisodeWriter, network, environment), cluster, advance, accelerated=False)


def read_played(stage: Stage, environment: Environment) -> Played:
    table = read_columns([stage], ["episode", "explores", "reward", "action", "input"])
    states = np.stack([np.asarray(environment.input.prepare(content)) for content in table["input"].to_pylist()])
    _, firsts = np.unique(table["episode"].to_numpy(), return_index=True)
    actions, exploring, rewards = (table[name].to_numpy() for name in ("action", "explores", "reward"))
    return Played(states, actions, exploring, rewards[firsts])


def labelled(episodes: Stage, labels: Mapping[str, np.ndarray], environment: Environment, run: Location) -> Stage:
    """The same states as a data set."""
    keys = {name: key_of(np.packbits(values).tolist()) for name, values in labels.items()}
    stage = Stage.within(run, "dataset", episodes.folder.name.rpartition("-")[0], episodes.key, keys)
    if stage.done:
        return stage
    stage.start()
    for number, part in enumerate(episodes.parts):
        table = part.parquet().read(["id", "split", "input"])
        for name, values in labels.items():
            table = table.append_column(name, pa.array(values[number * STATES_PER_PART :][: len(table)]))
        stage.part(number).write_table(table)
    record = {"domain": "gym", "examples": episodes.manifest["examples"], "concepts": list(labels)}
    suffix = ".json" if environment.size <= MAX_VARIABLES else ".npy"
    stage.finish(record | {"images": episodes.key, "labels": keys, "suffix": suffix})
    return stage


def _file(state: np.ndarray) -> bytes:
    if not np.isfinite(state).all():
        raise CemapError(f"The environment gave the state {state}. Every number in one must be finite.")
    if state.size <= MAX_VARIABLES:
        return json.dumps(state.tolist()).encode() + b"\n"
    file = io.BytesIO()
    np.save(file, state)
    return file.getvalue()
