"""The data sets of a tic-tac-toe study: every legal board, rendered once and dealt into the mappers' three splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field

from cemap.domains.tictactoe import scenes
from cemap.domains.tictactoe.concepts import ACTIONS, MARKS, labels
from cemap.domains.tictactoe.game import Board, boards, positions
from cemap.ray_runtime.actors import PartedStage
from cemap.rendering.blender import Renderer
from cemap.seeds import derive_seed
from cemap.stages import Stage, key_of
from cemap.storage import Location
from cemap.study.domain import RunContext
from cemap.study.stages.render import pieces, png, render_parts
from cemap.study.subjects import HELD_OUT

ROWS_PER_PART = 128


@dataclass(frozen=True)
class BoardCounts:
    """The mappers train on all the other boards."""

    mapper_validation: Annotated[int, Field(ge=50, le=2000)] = 800
    test: Annotated[int, Field(ge=50, le=2000)] = 1000  # positions where X is to move


def deal(examples: BoardCounts, seed: int) -> dict[str, list[Board]]:
    """By the keys of `HELD_OUT`, each in random order."""
    random = np.random.default_rng(derive_seed(seed, "boards"))
    test = random.permutation(positions())[: examples.test].tolist()
    others = random.permutation(sorted(set(boards()).difference(test))).tolist()
    return {
        "train": others[examples.mapper_validation :],
        "validation": others[: examples.mapper_validation],
        "test": test,
    }


class BoardWriter:
    def __init__(self, samples: int, seed: int, cpus: int) -> None:
        self.renderer, self.seed = Renderer(scenes.IMAGE_SIZE, samples), seed

    def __call__(self, file: Location, table: pa.Table) -> None:
        pictures = (self.renderer.shoot(scenes.stage(board, self.seed)) for board in table["board"].to_pylist())
        file.write_table(table.append_column("input", pa.array(map(png, pictures))))


def labelled(dealt: Sequence[Board], split: str) -> pa.Table:
    """An id names the board, row by row: `board-xo_-_x_-__o`."""
    ids = ["-".join(("board", board[:3], board[3:6], board[6:])).replace(".", "_").lower() for board in dealt]
    truths = list(map(labels, dealt))
    columns = {name: pa.array([truth[name] for truth in truths], pa.bool_()) for name in (*MARKS, *ACTIONS)}
    return pa.table({"id": ids, "split": [split] * len(dealt), "board": dealt, **columns})


def render_boards(
    splits: Mapping[str, Sequence[Board]], samples: int, seed: int, context: RunContext
) -> dict[str, Stage]:
    """Renders the parts that the data sets still lack."""
    stages, pending = {}, []
    for part, dealt in splits.items():
        split, images = HELD_OUT[part], key_of(scenes.VERSION, samples, seed, dealt)
        stage = stages[part] = Stage.within(context.run, "dataset", f"boards-{split}", images)
        if not stage.done:
            pending.append(_parted(stage, labelled(dealt, split), images))
    render_parts(pending, partial(BoardWriter, samples, seed), context.cluster, context.progress)
    return stages


def _parted(stage: Stage, table: pa.Table, images: str) -> PartedStage:
    record = {
        "domain": "tictactoe",
        "examples": len(table),
        "concepts": [*MARKS, *ACTIONS],
        "images": images,
        "labels": {name: key_of(table[name].to_pylist()) for name in (*MARKS, *ACTIONS)},
    }
    return PartedStage.resumed(stage, pieces(table, ROWS_PER_PART), record)
