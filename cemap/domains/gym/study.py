"""A study of a Gymnasium agent: play it, mine rules from what it does, and label its states by their conditions."""

import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cemap.bundle.tensors import describe_network
from cemap.domains.gym.episodes import Collection, Played, labelled, play, read_played
from cemap.domains.gym.proposal import Behaviour, propose
from cemap.domains.gym.rule_file import is_edited
from cemap.domains.gym.rulebook import BoundRules, bind, score
from cemap.environments.agent import Trial, load_agent, try_out, warn_of_doubts
from cemap.environments.arena import Arena
from cemap.environments.environment import name_things, open_environment
from cemap.environments.names import class_name
from cemap.environments.settings import Agent, Gym, Mining
from cemap.environments.user_code import source_key, user_module
from cemap.environments.vocabulary import Described, describe, functions_of
from cemap.errors import CemapError
from cemap.logic import read_ontology
from cemap.mapping.blueprints import Baseline
from cemap.mapping.config import BundleSearchConfig, Search
from cemap.networks.survey import choose_layers
from cemap.seeds import derive_seed
from cemap.stages import Stage, key_of
from cemap.storage import Location
from cemap.study import settings as common
from cemap.study.domain import RunContext
from cemap.study.outline import Outline, PlannedStage, Sketch, measure, slowness
from cemap.study.subjects import HELD_OUT, SavedNetwork, Subject, Title, save_weights, slug
from cemap.surrogates.fitting.counterfactuals import graph_for

RULES = "rules.owl"
TYPICAL_CONCEPTS = 16  # how many there are is known only once the rules are mined
MAX_NUMBERS = 2**28  # in all the states together


@dataclass(frozen=True)
class Mappers(BundleSearchConfig):
    """A threshold on the state is nearly linear in the first layer, so nothing is searched unless the user asks."""

    searches: tuple[Search, ...] = ()
    baselines: dict[str, Baseline] = field(default_factory=lambda: {"a": (), "b": (16,)})
    epochs: int = 30
    patience: int = 6
    batch_size: int = 256
    learning_rate: float = 0.005


@dataclass(frozen=True)
class Bundling(common.Bundling):
    together: int = 16
    mappers: Mappers = field(default_factory=Mappers)


@dataclass(frozen=True, kw_only=True)
class Study(common.Study):
    data: Gym
    agent: Agent
    rules: Mining = field(default_factory=Mining)
    bundle: Bundling = field(default_factory=Bundling)

    def __post_init__(self) -> None:
        if self.comparison.concepts:
            raise ValueError("a gym study has no [comparison]; list the mappers to try under [bundle.mappers]")


class Domain:
    def __init__(self, path: Path, study: Study) -> None:
        self.study, self.folder, data = study, path.resolve().parent, study.data
        self.environment = open_environment(data, self.folder)
        if sum(vars(data.examples).values()) * self.environment.size > MAX_NUMBERS:
            most = MAX_NUMBERS // self.environment.size
            raise CemapError(f"States of this size are limited to {most:,} in all. Lower [data.examples].")
        self.names = name_things(data, self.environment)
        self.agent = load_agent(study.agent, self.environment, tuple(map(class_name, self.names.actions)), self.folder)
        module = user_module(data.functions, self.folder, "data.functions") if data.functions else None
        self.functions = functions_of(module) if module else {}
        self.example = self._describe(self.environment.first_state[None])
        self.title = Title(slug(data.environment.rpartition(":")[2]), data.environment)
        self.arena = Arena(self.environment, self.names, data.rollouts.max_steps)
        if study.surrogates.action_influence:
            graph_for(study.surrogates.action_influence, self.arena)
        self.given = self._bind(self.folder / Path(data.ontology).expanduser()) if data.ontology else None

    def prepare(self, context: RunContext) -> list[Subject]:
        study = self.study
        book = self.given or self._edited(context.run)
        source = "own" if self.given else "edited" if book else "mined"
        player = self._save(self.agent.network.outputs.concepts, context.run)
        trial = Trial(**player.stage.manifest["trial"])
        warn_of_doubts(self.agent, trial, self.environment)
        collections = {part: self._collection(split, player, context.run) for part, split in HELD_OUT.items()}
        play(list(collections.values()), player, self.environment, context.cluster, context.progress)
        played = {part: read_played(each.stage, self.environment) for part, each in collections.items()}
        described = {part: self._describe(each.states) for part, each in played.items()}
        simplicity = []
        if book is None:
            mined = self._mine(played, described, context)
            simplicity = mined.manifest.get("simplicity", [])
            if not self._edited(context.run):  # they may have been edited while the episodes were played
                (context.run / RULES).write_bytes((mined.folder / RULES).read_bytes())
            with context.run.fetched([RULES]) as folder:
                book = self._bind(folder / RULES)
        labels = {part: book.labels(each.variables) for part, each in described.items()}
        section = self._section(book, source, trial, played["test"], described["test"], simplicity)
        figures = {name: [section[name]] for name in ("mean_reward", "fidelity")}
        context.tracker.log(key_of(player.stage.key, section), self.title, "agent", {"rules": source}, figures)
        subject = Subject(
            title=self.title,
            network=self._save(tuple(map(book.ontology.show, book.actions)), context.run),
            layers=choose_layers(self.agent.network, played["train"].states[:3]),
            ontology=book.ontology,
            splits={
                part: labelled(each.stage, labels[part], self.environment, context.run)
                for part, each in collections.items()
            },
            citable=self._mappable(labels),
            seed=derive_seed(study.seed, "mappers"),
            origin={
                "domain": "gym",
                "environment": self.environment.name,
                "variables": list(self.names.variables),
                "actions": list(self.names.actions),
                "mean_reward": section["mean_reward"],
            },
            arena=self.arena,
            section=section,
        )
        return [subject]

    def outline(self) -> Outline:
        network, state = self.agent.network, self.environment.first_state[None]
        layers = choose_layers(network, state.repeat(3, axis=0))
        examples = {part: getattr(self.study.data.examples, split) for part, split in HELD_OUT.items()}
        states, step = sum(examples.values()), measure(network, layers, state).seconds
        playing = PlannedStage("Play episodes", states, "states", states * step, states * (30 + 16 * state.size))
        mining = PlannedStage("Mine rules", int(not self.given), "files", 40 * slowness(), 0)
        measured = measure(network, layers, state.repeat(64, axis=0))
        return Outline([playing, mining], [Sketch(measured, examples, TYPICAL_CONCEPTS)])

    def _describe(self, states: np.ndarray) -> Described:
        return describe(states, self.names.variables, self.functions, self.study.data.concepts)

    def _edited(self, run: Location) -> BoundRules | None:
        with run.fetched([RULES]) as folder:
            return self._bind(folder / RULES) if is_edited(folder / RULES) else None

    def _bind(self, path: Path) -> BoundRules:
        return bind(read_ontology(path), str(path), self.names.actions, self.example)

    def _save(self, actions: tuple[str, ...], run: Location) -> SavedNetwork:
        study, network = self.study, self.agent.network
        card = replace(describe_network(network), output=replace(network.outputs, concepts=actions))
        stage = Stage.within(run, "network", self.title.name, card, self._setting, bool(self.agent.rival))
        if not stage.done:
            stage.start()
            save_weights(stage, network.module)
            seed = derive_seed(study.seed, "trial")
            trial = try_out(self.agent, self.environment, study.data.rollouts.max_steps, seed)
            stage.finish({"network": asdict(card), "trial": asdict(trial)})
        return SavedNetwork(stage, study.agent.factory or None, self.folder)

    @property
    def _setting(self) -> list[Any]:
        """All but the network's card that decides how an episode goes."""
        data, factory = self.study.data, self.study.agent.factory
        code = source_key(data.environment, self.folder, "data.environment"), source_key(factory, self.folder, "agent")
        return [data.environment, data.options, factory, code, data.rollouts.max_steps, self.study.seed]

    def _collection(self, split: str, player: SavedNetwork, run: Location) -> Collection:
        """The test split is the agent's own behaviour."""
        data, card = self.study.data, player.card
        rollouts = replace(data.rollouts, exploration=0) if split == "test" else data.rollouts
        states = getattr(data.examples, split)
        ingredients = card.fingerprint, card.template, card.input, self._setting, split, rollouts, states
        return Collection(Stage.within(run, "episodes", split, *ingredients), split, states, rollouts, self.study.seed)

    def _mine(self, played: Mapping[str, Played], described: Mapping[str, Described], context: RunContext) -> Stage:
        study, parts = self.study, ("train", "test")
        columns = [each for part in parts for each in (played[part].actions, *described[part].variables.values())]
        values = hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()
        settings = study.rules, self.names.actions, study.data.goal, derive_seed(study.seed, "rules")
        words = list(described["train"].variables), described["train"].terms(0), list(described["train"].concepts)
        stage = Stage.within(context.run, "rules", self.title.name, values, words, settings)
        if stage.done:
            context.progress.skipped("Mine rules")
        else:
            with context.progress.step("Mine rules", 1, "files") as advance:
                train, test = (Behaviour(described[n], played[n].actions, played[n].exploring) for n in parts)
                proposal = propose(train, test, *settings)
                stage.start()
                (stage.folder / RULES).write_bytes(proposal.text.encode())
                stage.finish({"simplicity": list(map(asdict, proposal.simplicity))})
                advance(1)
        return stage

    def _mappable(self, labels: Mapping[str, Mapping[str, np.ndarray]]) -> tuple[str, ...]:
        constant = [name for name, values in labels["train"].items() if values.all() or not values.any()]
        advice = "Check the thresholds, or raise data.rollouts.exploration."
        if len(constant) == len(labels["train"]):
            raise CemapError(f"Every concept is the same in all training states, so none can be mapped. {advice}")
        if constant:
            warnings.warn(
                f"Not mapped, being the same in all training states: {', '.join(constant)}. {advice}", stacklevel=2
            )
        return tuple(name for name in labels["train"] if name not in constant)

    def _section(
        self,
        book: BoundRules,
        source: str,
        trial: Trial,
        test: Played,
        states: Described,
        simplicity: list[dict[str, Any]],
    ) -> dict[str, Any]:
        scores, reward = score(book, states.variables, test.actions), float(test.rewards.mean())
        file = self.study.data.ontology or RULES
        if scores.clashes:
            warnings.warn(
                f"{file} rules out {scores.clashes:.1%} of held-out states: its axioms contradict each other "
                "there, as when two rules name different actions.",
                stacklevel=2,
            )
        whence = {
            "mined": f"The mined rules are in {RULES}, in the run folder, for you to edit.",
            "edited": f"The rules are from your edited {RULES}. Delete it to mine them again.",
            "own": f"The rules are from {file}.",
        }
        return {
            "template": "report-gym.html",
            "summary": [
                f"Mean reward {reward:.4g} over {len(test.rewards):,} episodes; random play gets {trial.random:.4g}.",
                f"{whence[source]} With true concepts they name {scores.fidelity:.1%} of held-out actions.",
                *_price_of_reading(simplicity, self.study.rules),
            ],
            "mean_reward": reward,
            "solved_at": self.environment.solved_at,
            "activation": self.agent.activation,
            "rival": self.agent.rival and {"activation": self.agent.rival[0], **asdict(trial)},
            "normalised": getattr(self.agent.network.input, "mean", None) is not None,
            "variables": list(self.names.variables),
            "simplicity": simplicity,
            "tolerance": self.study.rules.tolerance,
            "most_words": self.study.rules.words,
            **asdict(scores),
        }


def _price_of_reading(simplicity: list[dict[str, Any]], settings: Mining) -> list[str]:
    if len(simplicity) < 2 or not (chosen := next(row for row in simplicity if row["chosen"]))["lost"]:
        return []
    best = max(simplicity, key=lambda row: row["fidelity"])
    keys = "rules.words" if chosen["lost"] > settings.tolerance else "rules.words and set rules.tolerance = 0"
    return [
        f"Their median explanation has {chosen['words']} words. Rules with {best['words']} would name "
        f"{best['fidelity']:.1%}; for those, raise {keys}."
    ]
