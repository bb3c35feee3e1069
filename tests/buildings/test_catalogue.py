from collections import Counter

import pytest

from cemap import CemapError
from cemap.domains.buildings.catalogue import BUILDINGS_ONTOLOGY, build_catalogue
from cemap.domains.buildings.sampling import Sampler, main_classes
from cemap.domains.buildings.scenes import FEATURES
from cemap.logic import read_ontology
from tests.buildings_rules import MAIN, classes_of, possible_buildings


@pytest.fixture(scope="module")
def catalogue():
    return build_catalogue(read_ontology(BUILDINGS_ONTOLOGY))


def catalogue_of(tmp_path, axioms, features=FEATURES):
    """Few scenes are left possible, which keeps the test short."""
    never = " ".join(f"SubClassOf(ObjectSomeValuesFrom(:has :{name}) owl:Nothing)" for name in features[:8])
    declared = " ".join(f"Declaration(Class(:{name}))" for name in features)
    path = tmp_path / "other.owl"
    path.write_text(
        "Prefix(:=<http://cemap.example/other#>) Prefix(owl:=<http://www.w3.org/2002/07/owl#>)\n"
        f"Ontology(<http://cemap.example/other> Declaration(ObjectProperty(:has)) {declared} {never} {axioms})"
    )
    return build_catalogue(read_ontology(path))


def test_the_ontology_allows_exactly_the_buildings_that_the_rules_do(catalogue):
    expected = possible_buildings()
    assert catalogue.vectors.tolist() == list(expected)
    assert [len(expected), *(catalogue.classes[name].holds.sum() for name in MAIN)] == [3323, 2991, 99, 120]
    for name in set().union(*expected.values()):
        assert catalogue.classes[name].holds.tolist() == [name in classes for classes in expected.values()]
        assert (catalogue.classes[name].fails == ~catalogue.classes[name].holds).all()


def test_main_classes_are_balanced_and_every_label_follows(catalogue):
    assert main_classes(catalogue) == list(MAIN)
    rows = Sampler(catalogue, 0).draw(1, "test", 600).to_pylist()
    counts = Counter()
    for row in rows:
        classes = classes_of(row["features"])
        expected = classes | {"Building"} | {f"has some {name}" for name in row["features"]}
        assert {name: row[name] for name in catalogue.concepts} == {n: n in expected for n in catalogue.concepts}
        counts.update(classes)
    assert [counts[name] for name in MAIN] == [200, 200, 200]
    assert len(counts) == 15
    assert min(counts.values()) >= 40


def test_a_scene_depends_on_its_seed_and_id_alone(catalogue):
    short, long = (Sampler(catalogue, 0).draw(2, "test", count) for count in (10, 30))
    assert long.slice(0, 10) == short
    others = [Sampler(catalogue, 1).draw(2, "test", 10), Sampler(catalogue, 0).draw(2, "network_train", 10)]
    assert len({seed for table in (short, *others) for seed in table["seed"].to_pylist()}) == 30


@pytest.mark.parametrize("holds", [True, False])
def test_extra_scenes_meet_their_condition(catalogue, holds):
    rows = Sampler(catalogue, 0).draw_where(2, "test", 50, "Restaurant", holds).to_pylist()
    assert [("Restaurant" in classes_of(row["features"])) for row in rows] == [holds] * 50


def test_another_ontology_gives_other_classes(tmp_path):
    catalogue = catalogue_of(
        tmp_path,
        """Declaration(Class(:Busy)) Declaration(Class(:Quiet))
        EquivalentClasses(:Busy ObjectUnionOf(ObjectSomeValuesFrom(:has :Car) ObjectSomeValuesFrom(:has :Truck)))
        EquivalentClasses(:Quiet ObjectComplementOf(:Busy))""",
    )
    assert main_classes(catalogue) == ["Busy", "Quiet"]
    rows = Sampler(catalogue, 0).draw(1, "test", 40).to_pylist()
    assert [row["Busy"] for row in rows] == [bool({"Car", "Truck"} & set(row["features"])) for row in rows]
    assert sum(row["Quiet"] for row in rows) == 20
    assert not any("Door" in row["features"] for row in rows)


def test_what_the_ontology_leaves_open_is_unlabelled(tmp_path):
    catalogue = catalogue_of(tmp_path, "Declaration(Class(:Busy)) SubClassOf(ObjectSomeValuesFrom(:has :Car) :Busy)")
    sampler = Sampler(catalogue, 0)
    assert sampler.draw(1, "test", 4)["Busy"].to_pylist() == [True, None, True, None]
    assert not sampler.varies("Busy")


def test_an_ontology_without_a_feature_or_a_class_is_refused(tmp_path):
    with pytest.raises(CemapError, match="needs the property `has` and these classes"):
        catalogue_of(tmp_path, "", FEATURES[:-1])
    with pytest.raises(CemapError, match="No class of the ontology follows"):
        main_classes(catalogue_of(tmp_path, ""))
