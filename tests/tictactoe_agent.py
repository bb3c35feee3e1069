"""A barely trained agent, made without Ray, and from blocks of colour in place of renders."""

import io
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from PIL import Image

from cemap.bundle.bundle import write_bundle
from cemap.domains.tictactoe import boards
from cemap.domains.tictactoe import study as tictactoe
from cemap.domains.tictactoe.concepts import ACTIONS, MARKS
from cemap.fitting.sequence import fit_bundle
from cemap.mapping.config import BundleSearchConfig
from cemap.networks.survey import Layers
from cemap.storage import Location
from cemap.study.domain import RunContext
from cemap.study.settings import read_study
from cemap.study.stages import render
from cemap.study.tables import float_labels, read_columns
from tests.without_ray import run_trials, write_parts

HEAD = '[data]\ndomain = "tictactoe"\n'


def blocks(board):
    colours = np.array([{"X": (255, 0, 0), "O": (0, 0, 255), ".": (0, 255, 0)}[mark] for mark in board], np.uint8)
    Image.fromarray(colours.reshape(3, 3, 3)).resize((50, 50), Image.NEAREST).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def domain(folder, text):
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return tictactoe.Domain(folder / "study.toml", read_study(folder / "study.toml"))


def untrained_subject(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(render, "write_parts", write_parts)
        patch.setattr(boards, "Renderer", lambda *_: SimpleNamespace(shoot=lambda board: board))
        patch.setattr(boards.scenes, "stage", lambda board, seed: board)
        patch.setattr(boards, "png", blocks)
        patch.setattr(tictactoe, "run_trials", run_trials)
        study = domain(folder, HEAD + "[training]\ngames = 40\n")
        return study.prepare(RunContext(Location.of(folder), MagicMock(), MagicMock(), MagicMock()))[0]


def quick_bundle(subject, folder):
    table = read_columns([subject.splits["test"]], ["input", *MARKS, *ACTIONS], limit=312)
    parts = {"train": np.arange(240), "validation": np.arange(240, 300), "test": np.arange(300, 312)}
    truth = {name: float_labels(table[name]) for name in (*MARKS, *ACTIONS)}
    config = BundleSearchConfig(searches=(), baselines={"a": ()}, epochs=10, learning_rate=0.02)
    layers = Layers(subject.layers.candidates[:1], subject.layers.head[1:])
    fitted = fit_bundle(
        subject.network.load(), layers, subject.ontology, table["input"].to_pylist(), truth, MARKS, parts, config, 0
    )
    write_bundle(replace(fitted, origin=subject.origin, attachments=subject.attachments), folder)
    return folder
