"""A study of tic-tac-toe: render every board, then let a DQN learn the game from those pictures."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from pydantic import Field

from cemap.bundle.tensors import describe_network
from cemap.domains.tictactoe.agent import Architecture, against_random, strength
from cemap.domains.tictactoe.boards import BoardCounts, deal, render_boards
from cemap.domains.tictactoe.concepts import ACTIONS, MARKS, ONTOLOGY, PICTURES, labels
from cemap.domains.tictactoe.coverage import coverage
from cemap.domains.tictactoe.game import positions
from cemap.domains.tictactoe.scenes import IMAGE_SIZE
from cemap.errors import CemapError
from cemap.inputs.kinds import ImageInput
from cemap.logic import Reasoner, read_ontology
from cemap.networks.dqn import QLearning, learn, q_values
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.ray_runtime.trials import run_trials
from cemap.seeds import derive_seed
from cemap.stages import Stage, contents_key, key_of
from cemap.study import settings as common
from cemap.study.domain import RunContext
from cemap.study.outline import TRAINING_PASSES, Outline, PlannedStage, Sketch, measure, rendering
from cemap.study.subjects import SavedNetwork, Subject, Title, save_weights
from cemap.study.tables import decode_images, read_columns

TITLE = Title("tictactoe", "Tic-tac-toe")


@dataclass(frozen=True)
class Data:
    domain: Literal["tictactoe"] = "tictactoe"
    ontology: str | None = None
    render_samples: Annotated[int, Field(ge=1, le=1024)] = 4
    examples: BoardCounts = field(default_factory=BoardCounts)


@dataclass(frozen=True)
class Comparison(common.Comparison):
    concepts: tuple[str, ...] = MARKS  # type: ignore[assignment]  # there is only one main network
    test: int = 400
    together: int = 9


@dataclass(frozen=True)
class Study(common.Study):
    data: Data = field(default_factory=Data)
    network: Architecture = field(default_factory=Architecture)
    training: QLearning = field(default_factory=QLearning)
    comparison: Comparison = field(default_factory=Comparison)


@dataclass(frozen=True)
class AgentJob:
    stage: Stage
    architecture: Architecture
    training: QLearning
    datasets: tuple[Stage, ...]
    seed: int

    @property
    def steps(self) -> int:
        return self.training.reports

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        stack = self.architecture.stack
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            module = stack.build().to(device)
        network = MainNetwork(module, ImageInput(IMAGE_SIZE), Outputs("action", ACTIONS, "q_values"), stack)
        game, history = against_random(network.tensors(decode_images(_pictures(self.datasets)))), []

        def policy() -> list[int]:
            return q_values(module, game, np.arange(len(positions()))).argmax(axis=1).tolist()

        def report(games: int, loss: float) -> None:
            history.append({"games": games, "loss": loss, **asdict(strength(_by_board(policy())))})
            on_step()

        learn(module, game, self.training, self.seed, report)
        moves = policy()
        save_weights(self.stage, module)
        card = describe_network(MainNetwork(module.cpu(), network.input, network.outputs, stack))
        self.stage.finish({"network": asdict(card), "history": history, "policy": "".join(map(str, moves))})


class Domain:
    def __init__(self, path: Path, study: Study) -> None:
        self.study, self.splits = study, deal(study.data.examples, study.seed)
        file = path.parent / Path(study.data.ontology).expanduser() if study.data.ontology else ONTOLOGY
        self.ontology = read_ontology(file)
        Reasoner(self.ontology)  # refuses an inconsistent one
        for name in (*MARKS, *ACTIONS):
            try:
                self.ontology.parse(name)
            except CemapError as error:
                raise CemapError(f"{file} must keep the classes for the cells and the moves. {error}") from None
        self.compared = tuple(dict.fromkeys(study.comparison.concepts))
        for name in self.compared:
            if name not in MARKS:
                raise CemapError(f"{path}: comparison.concepts cannot list {name}. {common.did_you_mean(name, MARKS)}")
        for part, boards in self.splits.items():
            truths = list(map(labels, boards))
            counts = [sum(truth[name] == side for truth in truths) for name in self.compared for side in (True, False)]
            if counts and getattr(study.comparison, part) > 2 * min(counts):
                raise CemapError(
                    f"{path}: comparison.{part} can be at most {2 * min(counts)}, because half of a set must have the "
                    "concept. Lower it, or change data.examples."
                )

    def prepare(self, context: RunContext) -> list[Subject]:
        study, seed = self.study, derive_seed(self.study.seed, TITLE.name)
        splits = render_boards(self.splits, study.data.render_samples, study.seed, context)
        datasets = tuple(splits.values())
        inputs = [contents_key(dataset) for dataset in datasets]
        stage = Stage.within(context.run, "network", TITLE.name, study.network, study.training, inputs, seed)

        def log(job: AgentJob) -> None:
            history, settings = job.stage.manifest["history"], asdict(job.architecture) | asdict(job.training)
            curves = {name: [each[name] for each in history] for name in history[0]}
            context.tracker.log(key_of(job.stage.manifest), TITLE, "network", settings, curves)

        job = AgentJob(stage, study.network, study.training, datasets, seed)
        run_trials([job], context.cluster, context.progress, "Train the agent", "rounds", log)
        pictures = pa.BufferOutputStream()
        pq.write_table(_pictures(datasets), pictures)
        reached = stage.manifest["history"][-1]
        covered, goals = coverage(self.ontology, _by_board(map(int, stage.manifest["policy"])))
        section = {
            "template": "report-tictactoe.html",
            "positions": len(positions()),
            "boards": {part: len(boards) for part, boards in self.splits.items()},
            "balanced": {part: getattr(study.comparison, part) for part in self.splits},
            "strength": reached,
            "coverage": asdict(covered),
            "rules": list(map(asdict, goals)),
            "summary": [
                f"It wins {reached['wins']:.1%} of games against a random player.",
                f"Over all {len(positions()):,} positions, {reached['optimal']:.1%} of its moves are minimax-optimal.",
                f"Given the true board, the rules justify {covered.justified:.1%} of its moves, {covered.chance:.1%} "
                f"of all legal moves and {covered.blunders_justified:.1%} of blunders.",
            ],
            "commands": ["play"],
        }
        return [
            Subject(
                title=TITLE,
                network=SavedNetwork(stage),
                layers=study.network.layers,
                ontology=self.ontology,
                splits=splits,
                citable=MARKS,
                seed=seed,
                origin={"domain": "tictactoe"},
                compared=self.compared,
                attachments={PICTURES: pictures.getvalue().to_pybytes()},
                section=section,
            )
        ]

    def outline(self) -> Outline:
        study, stack, training = self.study, self.study.network.stack, self.study.training
        network = MainNetwork(
            stack.build().eval(), ImageInput(IMAGE_SIZE), Outputs("action", ACTIONS, "q_values"), stack
        )
        measured = measure(network, study.network.layers, np.zeros((64, IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8))
        examples = {part: len(boards) for part, boards in self.splits.items()}
        passes = TRAINING_PASSES * training.games * training.updates_per_game * training.batch_size
        seconds = (passes + training.rounds * len(positions())) * measured.seconds
        steps = [
            rendering(sum(examples.values()), IMAGE_SIZE, study.data.render_samples),
            PlannedStage("Train the agent", training.games, "games", seconds, measured.weight_bytes, 1),
        ]
        return Outline(steps, [Sketch(measured, examples, len(MARKS), len(self.compared))])


def _pictures(datasets: Iterable[Stage]) -> pa.Table:
    """Those of `positions()`, in order."""
    table = read_columns(datasets, ["board", "input"])
    rows = {board: row for row, board in enumerate(table["board"].to_pylist())}
    return table.take([rows[board] for board in positions()])


def _by_board(moves: Iterable[int]) -> dict[str, int]:
    return dict(zip(positions(), moves, strict=True))
