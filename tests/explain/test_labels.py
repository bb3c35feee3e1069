import itertools
import math
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from cemap import CemapError
from cemap.labels import files, read_labels, usable_concepts
from cemap.logic import read_ontology

pytestmark = pytest.mark.filterwarnings("error")

ROOT = Path(__file__).parents[2]
BUILDINGS = read_ontology(ROOT / "ontologies" / "buildings.owl")
CLASSES = ["Commercial", "Industrial", "Residential"]
NAMES = ["photos/c.png", "photos/café.png", "photos/unlisted.png", "photos/b.png"]
ROWS = [["file", "Car", "Wall sign"], ["café.png", 1, 0], ["b.png", 0, None], ["c.png", 1, 1]]
EXPECTED = {"has some Car": [1, 1, None, 0], "has some WallSign": [1, 0, None, None]}
PLAIN = "file,Car,Wall sign\ncafé.png,1,0\nb.png,0,\nc.png,1,1\n"


def read(source, **options):
    return read_labels(source, BUILDINGS, **{"outputs": ["Commercial"], **options})


def as_lists(labels):
    assert all(column.dtype == np.float32 for column in labels.columns.values())
    return {name: [None if math.isnan(x) else x for x in column.tolist()] for name, column in labels.columns.items()}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return tmp_path / "labels.csv"

    return save


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PLAIN, "utf-8"),
        (PLAIN.replace("\n", "\r\n"), "utf-8-sig"),
        (PLAIN.replace("\n", "\r"), "utf-8"),
        (PLAIN.replace(",", ";"), "cp1252"),
        (PLAIN.replace(",", "\t"), "utf-16"),
        (PLAIN.replace(",", " | "), "utf-8"),
        (PLAIN.replace(",", ", "), "utf-8"),
        ("sep=:\n" + PLAIN.replace(",", ":"), "utf-8-sig"),
        ("Survey, second round\n\n" + PLAIN.replace(",", ";").replace(";1", ";1,0"), "utf-8"),
        ("Made by,Ana,on,Monday\n,,\n" + PLAIN.replace("\n", ",,\n\n"), "utf-8"),
        (PLAIN.replace(",1", ",TRUE").replace(",0", ",False"), "utf-8"),
        (PLAIN.replace(",1", ",Yes").replace(",0", ",NO").replace(",\n", ",NA\n"), "utf-8"),
        (PLAIN.replace(",1", ",+1.0").replace(",0", ",-1"), "utf-8"),
        (PLAIN + PLAIN, "utf-8"),
        (",File Name,has some car,wall_sign\n0,café.png,1,0\n1,b.png,0\n2,c.png,1,1", "utf-8"),
        ('"Car" "shot" "WallSign"\n1 "cafe\u0301" 0\n0 "B.PNG" NA\n1 "photos\\c.png" 1\n', "utf-8"),
    ],
)
def test_csv_as_people_save_it(saved, text, encoding):
    assert as_lists(read(saved(text, encoding), names=NAMES)) == EXPECTED


def test_workbooks_parquet_and_tables_in_memory(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["About", "these labels"])
    sheet = workbook.create_sheet()
    for row in [["Survey"], [], *ROWS]:
        sheet.append([None, *row])
    sheet["C4"] = True
    workbook.save(tmp_path / "labels.xlsx")
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    frame.set_index("file").to_parquet(tmp_path / "labels.parquet")
    indexed = frame.set_index("file").rename_axis(None).astype("boolean")
    for source in (tmp_path / "labels.xlsx", str(tmp_path / "labels.parquet"), frame, indexed, pa.table(frame)):
        assert as_lists(read(source, names=NAMES)) == EXPECTED
    arrays = {"Car": torch.tensor([[1.0], [1.0], [math.nan], [0.0]]), "WallSign": [True, np.False_, None, ""]}
    assert as_lists(read(arrays, count=4)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("0,\n", "0,maybe\n"), "row 3, column 'Wall sign': 'maybe' is not a label"),
        ("Title\n\n" + PLAIN.replace("c.png,1", "c.png,0.5"), "row 6, column 'Car': '0.5'"),
        (PLAIN.replace("c.png,1", "c.png,-1"), "row 4, column 'Car': -1 may mean absent or unknown"),
        (PLAIN + "b.png,1,1\n", "row 3 and row 5 both name photos/b.png"),
        (PLAIN.replace("0,\n", "0,1,1\n"), "row 3: the value '1' is in a column without a name"),
        (PLAIN.replace("b.png", '"b.png'), "row 3: a quote is opened"),
        (PLAIN.replace("Wall sign", "has some Car"), "means has some Car, and so does the column 'Car'"),
        (PLAIN.replace("Wall sign", "Car"), "means has some Car, and so does"),
        (PLAIN.replace("Car", "Cars"), "'Cars' is not in the ontology. The closest are: has some Car"),
        (PLAIN.replace("Car", "Zzz"), "Its classes are: Awning, Billboard"),
        (PLAIN.replace(".png", ".jpg"), "no row names any of the inputs"),
        ("Car\n1\n0\n1\n0\n", "no column holds the inputs' file names"),
        (",Car\n0,1\n1,0\n2,1\n3,0\n", "no column holds the inputs' file names"),
        ("\n\n", "is empty"),
        ("", "is empty"),
        ("file,Car\n", "there are no labels"),
        ("PK\3\4 cut short", "cannot be read as an .xlsx workbook"),
        ("PAR1 cut short", "cannot be read as Parquet"),
        ("\0\1\2", "is not text"),
    ],
)
def test_mistakes_are_named(saved, text, message):
    with pytest.raises(CemapError, match=message):
        read(saved(text), names=NAMES)


def test_limits_and_wrong_kinds(saved, monkeypatch, tmp_path):
    with pytest.raises(CemapError, match="each column needs its concept's name"):
        read(np.zeros((3, 2)), count=3)
    with pytest.raises(CemapError, match="'Sign' has 1 values, but 'Car' has 2"):
        read({"Car": [1, 0], "Sign": [1]}, count=2)
    with pytest.raises(CemapError, match="limit of 1,000"):
        read(saved("Car," * 2000))
    pq.write_table(pa.table({"Car": pa.nulls(10_000, pa.bool_())}), tmp_path / "long.parquet")
    monkeypatch.setattr(files, "MAX_BYTES", 5_000)
    for path in (saved(PLAIN * 1000), tmp_path / "long.parquet"):
        with pytest.raises(CemapError, match="more than the limit"):
            read(path)


def test_names_tell_folders_apart():
    labels = {"file": ["cats/1.png", "dogs/1.png", "dogs/2.png"], "Car": [1, 0, 1]}
    with pytest.warns(UserWarning, match="1 of the rows name no input .* 'dogs/2.png'"):
        found = read(labels, names=["/a/dogs/1.png", "/a/cats/2.png", "/a/cats/1.png"])
    assert as_lists(found) == {"has some Car": [0, None, 1]}
    with pytest.raises(CemapError, match=r"'1.png' may be cats/1.png or dogs/1.png"):
        read({"file": ["1.png"], "Car": [1]}, names=["cats/1.png", "dogs/1.png"])
    with pytest.warns(UserWarning, match="another folder"):
        found = read({"path": [r"C:\old\2.png", r"C:\old\1.png"], "Car": [0, 1]}, names=["new/1.png", "new/2.png"])
    assert as_lists(found) == {"has some Car": [1, 0]}
    assert as_lists(read({"id": [42, 7], "Car": [0, 1]}, names=["0007.png", "0042.png"])) == {"has some Car": [1, 0]}


def test_remarks_are_ignored_with_a_warning():
    with pytest.warns(UserWarning, match="ignored, as text that is not in the ontology: 'Remarks'"):
        labels = read({"Car": [1, 0], "Remarks": ["blurred", None]})
    assert labels.origin["columns"] == {"Car": "has some Car", "Remarks": ""}


def test_the_count_tells_an_unlabelled_row_from_a_gap(saved):
    path = saved("Car,Sign\n1,0\n,\n0,1\n\n")
    assert as_lists(read(path, count=2))["has some Car"] == [1, 0]
    assert as_lists(read(path, count=3))["has some Car"] == [1, None, 0]
    with pytest.raises(CemapError, match="2 rows for 9 inputs"):
        read(path, count=9)


def test_one_column_may_give_the_true_class():
    expected = {"Commercial": [1, 0, None], "Industrial": [0, 0, None], "Residential": [0, 1, None]}
    for column in ({"kind": ["commercial", "Suburban", ""]}, {"label": [0, 2, None]}):
        labels = read({**column, "Door": [1, 1, 1]}, outputs=CLASSES, count=3)
        assert as_lists(labels) == {**expected, "has some Door": [1, 1, 1]}
    assert as_lists(read({"class": ["Industrial", "Commercial"]}, count=2)) == {"Commercial": [0, 1]}
    with pytest.raises(CemapError, match="row 1, column 'class': 'Comercial' is not among the outputs"):
        read({"class": ["Industrial", "Comercial"]}, outputs=CLASSES, count=2)


ROADS = """Prefix: : <http://example.org/roads#>
Ontology: <http://example.org/roads>
ObjectProperty: shows
    Domain: Scene
    Range: Object
ObjectProperty: left
ObjectProperty: right
ObjectProperty: follows
ObjectProperty: weather
ObjectProperty: wears
    Domain: Person
DataProperty: isWet
Individual: Fog
Class: Anything
Class: Scene
    SubClassOf: Anything
    DisjointWith: Object
Class: Object
    SubClassOf: Anything
Class: Person
    SubClassOf: Object
Class: Hat
Class: Lane
Class: Tree
    SubClassOf: Object
Class: Night
    SubClassOf: Scene
Class: Jam
    SubClassOf: Risky
Class: Guard
    EquivalentTo: Person and (wears some Hat)
Class: Risky
    SubClassOf: Scene
    EquivalentTo: (shows some Person) or (left some Lane) or (right some Lane) or (follows some Jam)
        or (weather value Fog) or (isWet value true)
"""


def test_the_ontology_decides_what_a_heading_means(tmp_path):
    (tmp_path / "roads.omn").write_text(ROADS)
    roads = read_ontology(tmp_path / "roads.omn")

    def resolve(*headings, **options):
        return read_labels({heading: [None] for heading in headings}, roads, outputs=["Risky"], **options)

    meant = {"Person": "shows some Person", "Tree": "shows some Tree", "guard": "shows some Guard", "Night": "Night"}
    meant |= {"Risky": "Risky", "Fog": "weather value Fog", "is_wet": "isWet value true"}
    assert resolve(*meant).resolution == meant
    with pytest.raises(CemapError) as error:
        resolve("Lane", "Jam", "Hat")
    for candidates in ("left some Lane, right some Lane", "Jam, follows some Jam", "Hat, wears some Hat"):
        assert f"ambiguous. It may mean: {candidates}." in str(error.value)
    chosen = resolve("Lane", "Jam", "notes", concepts={"lane": "left some Lane", "Jam": "Jam", "notes": None})
    assert list(chosen.columns) == ["left some Lane", "Jam"]
    assert "Lane  -> left some Lane" in str(chosen)
    assert resolve("Lane", "notes", origin=chosen.origin).resolution == {"Lane": "left some Lane"}
    with pytest.raises(CemapError, match="no column 'Lame'"):
        resolve("Lane", concepts={"Lame": "Lane"})


def test_parts_that_share_a_property_with_the_whole_stay_parts():
    pizza = read_ontology(ROOT / "tests" / "logic" / "pizza" / "turtle.owl")
    labels = read_labels({"CheeseTopping": [1], "ChilliTopping": [1], "Margherita": [0]}, pizza, outputs=["DairyPizza"])
    assert list(labels.columns) == ["hasTopping some CheeseTopping", "hasTopping some ChilliTopping", "Margherita"]


def test_exactly_the_impossible_rows_are_reported():
    rows = list(itertools.product([0, 1, None], repeat=4)) * 2
    with pytest.warns(UserWarning, match="rows contradict the ontology") as caught:
        labels = read(dict(zip(["Car", "Truck", "Billboard", "Commercial"], zip(*rows, strict=True), strict=True)))
    impossible = [i for i, (car, truck, board, shop) in enumerate(rows) if (car and truck) or (board and shop == 0)]
    assert [each.index for each in labels.contradictions] == impossible
    found = next(each for each in labels.contradictions if rows[each.index] == (1, 1, None, None))
    assert found.observations == (("has some Car", True), ("has some Truck", True))
    assert found.axioms == ("has some Car DisjointWith has some Truck",)
    assert len(caught) == 1
    assert len(str(caught[0].message).splitlines()) == 4


def test_scarce_concepts_are_skipped_and_outputs_never_cited():
    columns = {"Door": [1, 0] * 3, "Window": [1, 1, 0, 0, 0, None], "Commercial": [1, 0] * 3}
    with pytest.warns(UserWarning, match=r"has some Window \(2 with, 3 without\)"):
        assert usable_concepts(read(columns), ["Commercial"]) == ["has some Door"]
    with warnings.catch_warnings(action="ignore"), pytest.raises(CemapError, match="Every concept has too few"):
        usable_concepts(read({"Window": columns["Window"]}), ["Commercial"])


def test_reading_labels_never_imports_torch():
    code = f"import sys, {read_labels.__module__}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("cell", ["1234.5", "1,234.5", "1.234,5", "1 234,5", "1\u202f234,5", "1'234.5", "\uff11234,5"])
def test_a_number_may_be_written_as_any_country_does(cell):
    ((_, numbers),) = read({"area": [cell, "2,5", "1,000"]}, invent=True).uncut.values()
    assert numbers.tolist() == [1234.5, 2.5, 1000]


@pytest.mark.parametrize("cells", [["2.5", "3", "4", "about 5"], [*map(str, range(20)), *["unknown"] * 9]])
def test_a_word_among_numbers_is_named_and_makes_no_categories(cells):
    with pytest.raises(CemapError, match=f"'area': '{cells[-1]}' is not a number"):
        read({"area": cells}, invent=True)
