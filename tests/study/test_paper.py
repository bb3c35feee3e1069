"""The two files of the paper's study, their overrides, and what a dry run says of them."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from cemap.cli import main
from cemap.domains.buildings.study import Domain
from cemap.mapping.config import SearchConfig
from cemap.study.settings import Comparison, read_study

JOBS = Path(__file__).parents[2] / "jobs"


def plan_of(path):
    return Domain(path, read_study(path)).plan


def test_the_papers_file_has_its_table_3_and_its_counts():
    plan = plan_of(JOBS / "paper.toml")
    shapes = {(t.complexity, t.main_class): (t.network.blocks, t.network.dense_layers) for t in plan.targets}
    for (level, name), shape in shapes.items():
        assert shape == (
            (2, 3) if level == 4 else (6, 2) if level > 4 or (level, name) == (3, "Commercial") else (3, 2)
        )
    assert (len(shapes), sum(len(target.compared) for target in plan.targets)) == (18, 54)
    assert [(each.network_train, each.test) for each in plan.examples.values()] == [(8000, 2700)] * 3 + [
        (12000, 4000)
    ] * 3
    assert plan.study.data.image_size == 224


def test_the_reduced_study_keeps_the_papers_grid_and_mappers():
    paper, study = (read_study(JOBS / name) for name in ("paper.toml", "study.toml"))
    assert study.comparison == paper.comparison
    assert replace(study.comparison, concepts={}) == Comparison(mappers=SearchConfig())
    assert (study.data.complexities, study.data.classes) == (paper.data.complexities, paper.data.classes)
    assert study.data.image_size >= 96


def test_a_later_override_wins_and_leaves_other_keys(tmp_path):
    (path := tmp_path / "study.toml").write_text(
        "data.complexities = [1, 2]\ntraining.shift = 1\n[[overrides]]\ntraining = { epochs = 3, batch_size = 8 }\n"
        "[[overrides]]\ncomplexities = [2]\nclasses = ['industrial']\ntraining.epochs = 5"
    )
    found = {target.title.name: target.training for target in plan_of(path).targets}
    assert {(each.shift, each.batch_size) for each in found.values()} == {(1, 8)}
    assert [name for name, each in found.items() if each.epochs != 3] == ["industrial-c2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("network.blocs = 3", "Did you mean blocks?"),
        ("network.blocks = 8", "halves an image"),
        ("training.epochs = 0", "epochs must be from 1"),
        ("complexities = [0]", "levels from 1 to 6"),
        ("classes = ['Comercial']", "Did you mean Commercial?"),
        ("classes = ['Commercial']\nexamples.test = 100", "share its examples"),
        ("[[overrides]]\n" * 200, "may have 200"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_override_is_named(tmp_path, capsys, text, message):
    (path := tmp_path / "study.toml").write_text(f"[[overrides]]\n{text}")
    assert main(["run", str(path), "--dry-run"]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("template", ["demo", "tictactoe", "gym", "outpost"])
def test_a_dry_run_writes_nothing(tmp_path, monkeypatch, capsys, template):
    monkeypatch.chdir(tmp_path)
    main(["init", template])
    before = set(tmp_path.rglob("*"))
    assert main(["run", f"{template}.toml", "--out", "run", "--dry-run"]) == 0
    assert re.search(r"In all +\d+ +[\d.]+ (s|min|h) +[\d.]+ [MG]B", capsys.readouterr().out)
    assert set(tmp_path.rglob("*")) == before
