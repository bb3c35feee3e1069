from pathlib import Path

import pytest

from cemap import CemapError
from cemap.cli import main
from cemap.domains.buildings.study import Domain
from cemap.study.settings import read_study

DEMO = Path(__file__).parents[2] / "jobs" / "demo.toml"


def make_plan(path):
    return Domain(path, read_study(path)).plan


def study_file(tmp_path, text):
    path = tmp_path / "study.toml"
    path.write_text(text, encoding="utf-8")
    return path


def test_a_study_saved_on_windows_reads_the_same(tmp_path):
    assert read_study(study_file(tmp_path, "\ufeff" + DEMO.read_text().replace("\n", "\r\n"))) == read_study(DEMO)


def test_choices_and_names_may_be_in_any_letter_case(tmp_path):
    text = "data.classes = ['commercial']\ncomparison.concepts.COMMERCIAL = ['statue']\n"
    plan = make_plan(study_file(tmp_path, text + "bundle.mappers = { searches = ['XNAS'], topology = 'DAG' }"))
    assert [(target.main_class, target.compared) for target in plan.targets] == [("Commercial", ("has some Statue",))]
    assert (plan.study.bundle.mappers.searches, plan.study.bundle.mappers.topology) == (("xnas",), "dag")


def test_defaults_are_the_papers_protocol(tmp_path):
    comparison = read_study(study_file(tmp_path, "seed = 0")).comparison
    assert (comparison.train, comparison.validation, comparison.test) == (750, 250, 1000)
    mappers = comparison.mappers
    assert (mappers.trials, mappers.epochs, mappers.patience, mappers.search_patience) == (5, 50, 15, 20)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[training]\nepocs = 3", "training.epocs is not a setting. Did you mean epochs?"),
        ("[Data]", "Data is not a setting. Did you mean data?"),
        ("[bundle.mappers]\nzzz = 1", "bundle.mappers.zzz is not a setting. The choices are: trials"),
        ("[training]\nepochs = 0", "in [training], epochs must be from 1 to"),
        ("[comparison]\ntest = 2000000000", "test must be from 2 to 1,000,000"),
        ("[network]\nfilters = 1000000", "filters must be from 1 to 512"),
        ("[training]\nepochs = true", "training.epochs: should be a valid integer, not true"),
        ("[training]\nlearning_rate = nan", "learning_rate must be"),
        ("[data]\ncomplexities = [7]", "levels from 1 to 6"),
        ("[data]\nimage_size = 32\n[network]\nblocks = 6", "use fewer blocks"),
        ("[comparison]\ntrain = 751", "must be even"),
        ("# nothing", "has no settings"),
        ("a." * 3000 + "a = 1", "a is not a setting"),
        ("version = 2", "newer cemap"),
        ("seed = ", "is not TOML"),
        ("seed = " + "[" * 5000, "is not TOML"),
        ("[data]\nontology = 'missing.owl'", "missing.owl"),
        ("[data]\nclasses = ['Comercial']", "Did you mean Commercial?"),
        ("[data]\nclasses = ['Building']", "true of some scenes and false of others"),
        ("[comparison.concepts]\nCommercial = ['Statu']", "Did you mean Statue?"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_before_any_work(tmp_path, capsys, text, message):
    assert main(["run", str(study_file(tmp_path, text)), "--out", str(tmp_path / "run")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_init_writes_a_study_that_uses_its_own_copy_of_the_ontology(tmp_path, capsys):
    assert main(["init", "demo", str(tmp_path / "new")]) == 0
    plan = make_plan(tmp_path / "new" / "demo.toml")
    assert plan.study.data.ontology == "buildings.owl"
    assert [target.title.name for target in plan.targets] == ["commercial-c2"]
    (tmp_path / "new" / "demo.toml").write_text("seed = 7")
    assert main(["init", "demo", str(tmp_path / "new")]) == 2
    assert (tmp_path / "new" / "demo.toml").read_text() == "seed = 7"


def test_a_missing_study_file_says_how_to_get_one(tmp_path):
    with pytest.raises(CemapError, match="cemap init"):
        read_study(tmp_path / "none.toml")
