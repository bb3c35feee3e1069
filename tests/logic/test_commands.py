import codecs
import json

import pytest

from cemap.cli import main
from tests.logic.conftest import BUILDINGS, PIZZA
from tests.logic.hermit_oracle import needs_java

PIZZAS = PIZZA / "rdf-xml.owl"


@pytest.fixture
def cemap(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def case(target, *concepts):
    return json.dumps({"observations": [{"concept": concept, "holds": True} for concept in concepts], "target": target})


def test_one_question_as_json(cemap):
    status, out, err = cemap("reason", BUILDINGS, "--target", "Commercial", "--holds", "has some Statue", "--json")
    assert (status, err) == (0, "")
    assert json.loads(out) == {
        "verdict": "entailed",
        "complete": True,
        "justifications": [
            {
                "observations": [{"concept": "has some Statue", "holds": True}],
                "axioms": [
                    "Cafe EquivalentTo has some Statue or has some VendingMachine",
                    "Cafe SubClassOf Commercial",
                ],
                "assumptions": [],
                "text": "Commercial building, because it has a statue. "
                "That makes it a cafe, and every cafe is a commercial building.",
            }
        ],
        "exhaustive": False,
        "why_not": [],
        "left_out": [],
        "partly_used": [],
    }


def test_why_not(cemap):
    _, out, _ = cemap("reason", BUILDINGS, "--target", "Restaurant", "--holds", "has some Car", "--fails", "Hotel")
    assert out.splitlines() == [
        "undetermined: the observations do not settle whether it is a restaurant",
        "",
        "It would follow after any one of these changes to the observations:",
        "  it has a pole sign  [holds: has some Sign]",
    ]


def test_several_justifications_and_a_notice_when_cut(cemap):
    question = (
        "reason",
        BUILDINGS,
        "--target",
        "Cafe",
        "--holds",
        "has some Statue",
        "--holds",
        "has some VendingMachine",
    )
    assert "There may be more" in cemap(*question, "--justifications", 1)[1]
    _, out, _ = cemap(*question, "--justifications", 50)
    assert out.index("because it has a statue.") < out.index("because it has a vending machine.")
    assert "There may be more" not in out


def test_an_assumption_and_the_gaps_are_shown(cemap):
    fails = [word for kind in ("Cheese", "Meat", "Vegetable") for word in ("--fails", f"{kind}Topping")]
    _, out, _ = cemap("reason", PIZZAS, "--target", "Topping", *fails, "--close", "Topping")
    assert out.startswith("refuted: it is not a topping")
    assert "  assumed: Topping SubClassOf CheeseTopping or MeatTopping or VegetableTopping\n" in out
    assert "  [an individual in a class expression]\n" in out


def test_cases_as_saved_on_windows(cemap, tmp_path):
    lines = [case("CheesyPizza", "Margherita"), "", case("Pizza"), case("Base", "Pizza"), case("Hot", "Pizza", "Base")]
    path = tmp_path / "cases.jsonl"
    path.write_bytes(codecs.BOM_UTF8 + "\r\n".join(lines).encode())
    status, out, err = cemap("reason", PIZZAS, "--cases", path)
    answers = [json.loads(line) for line in out.splitlines()]
    assert [(answer["verdict"], len(answer["justifications"]), answer["complete"]) for answer in answers] == [
        ("entailed", 1, False),
        ("undetermined", 0, False),
        ("refuted", 1, False),
        ("inconsistent", 1, False),
    ]
    assert status == 0
    assert "some of their consequences may be missed" in err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{", "line 2: Invalid JSON"),
        (b"[]", "line 2: Input should be an object"),
        (b'{"observations": []}', "line 2: target: Field required"),
        (b'{"observations": [{"concept": "Hot", "holds": "false"}], "target": "Hot"}', "line 2: observations.0.holds"),
        (case("Piza").encode(), "line 2: The ontology has no class named Piza"),
        (case("calories some xsd:string[length 1]").encode(), "line 2: Cannot reason about"),
        (case("Pizza", *["Hot"] * 1001).encode(), "line 2: A question may have 1,000 observations"),
        (b"[" * 100_000, "line 2: Invalid JSON"),
        (b" " * 1_000_001, "line 2: a line may have"),
        (b"\xff\xfe", "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_case_is_named(cemap, tmp_path, line, cause):
    path = tmp_path / "cases.jsonl"
    path.write_bytes(case("Pizza").encode() + b"\n" + line + b"\n")
    status, _, err = cemap("reason", PIZZAS, "--cases", path)
    assert status == 2
    assert cause in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--cases", "absent.jsonl"), "Cannot open the cases file"),
        (("--cases", "absent.jsonl", "--holds", "Hotel"), "go with --target"),
        (("--target", "Hotel", "--justifications", 0), "from 1 to 100"),
        (("--target", "Hotle", "--json"), "Did you mean Hotel"),
    ],
)
def test_a_mistake_is_one_message(cemap, arguments, cause):
    status, out, err = cemap("reason", BUILDINGS, *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_check_passes_a_sound_ontology(cemap):
    status, out, _ = cemap("check", BUILDINGS)
    assert (status, out.splitlines()[1:]) == (0, ["Every axiom is used in full.", "Every class can have members."])


def test_check_lists_unsatisfiable_classes_and_gaps(cemap):
    status, out, _ = cemap("check", PIZZAS, "--json")
    findings = json.loads(out)
    (unsatisfiable,) = findings["unsatisfiable"]
    assert (status, unsatisfiable["concept"], findings["complete"]) == (1, "CheesyVegetableTopping", False)
    assert len(unsatisfiable["justification"]["axioms"]) == 3


@needs_java
def test_hermit_agrees_about_the_pizzas(cemap):
    assert json.loads(cemap("check", PIZZAS, "--hermit", "--json")[1])["hermit"] == {
        "agrees": True,
        "unsatisfiable": ["CheesyVegetableTopping"],
        "left_out": [],
    }


@needs_java
def test_hermit_sees_what_follows_from_the_axioms_left_out(cemap, tmp_path):
    path = tmp_path / "inverse.owl"
    text = "Ontology:\nObjectProperty: r Characteristics: Reflexive\nClass: Café SubClassOf: r only (not Café)\n"
    path.write_text(text, encoding="utf-8")
    status, out, _ = cemap("check", path, "--hermit")
    assert (status, out.splitlines()[-2]) == (1, "HermiT differs. It finds these unsatisfiable: Café.")
    assert "draws on the axioms listed above" in out.splitlines()[-1]
    path.write_text(text + "Individual: i Types: Café", encoding="utf-8")
    assert "HermiT finds the ontology inconsistent" in cemap("check", path, "--hermit")[2]


@needs_java
def test_hermit_answers_a_question_that_needs_an_axiom_left_out(cemap, tmp_path):
    path, cases = tmp_path / "self.owl", tmp_path / "cases.jsonl"
    path.write_text("Ontology:\nObjectProperty: loves Class: Vain SubClassOf: Person, loves Self")
    question = "reason", path, "--target", "loves some Vain", "--holds", "Vain"
    assert cemap(*question)[1].startswith("undetermined")
    assert cemap(*question, "--hermit")[1].startswith("entailed: it loves a vain\n\nThis is HermiT's verdict")
    cases.write_text(f"{case('Person', 'Vain')}\n{case('not (loves Self)', 'Vain')}")
    answers = map(json.loads, cemap("reason", path, "--cases", cases, "--hermit")[1].splitlines())
    assert [
        (one["verdict"], one["complete"], one["hermit"]["agrees"], len(one["justifications"])) for one in answers
    ] == [
        ("entailed", True, True, 1),
        ("refuted", True, False, 0),
    ]


def test_many_findings_fit_a_screen_and_are_all_in_the_json(cemap, tmp_path):
    path = tmp_path / "many.owl"
    frames = (f"Class: A{n} SubClassOf: Odd, r Self Class: B{n} SubClassOf: r value i{n}" for n in range(300))
    path.write_text("Ontology:\nObjectProperty: r Class: Odd SubClassOf: not Odd\n" + "\n".join(frames))
    _, out, err = cemap("check", path)
    assert len(out.splitlines()) <= 32
    assert "and 288 more" in out
    assert "and 297 more" in out
    assert "601/601 classes" in err
    findings = json.loads(cemap("check", path, "--json")[1])
    assert [len(findings[key]) for key in ("unsatisfiable", "left_out", "partly_used")] == [301, 300, 300]
    answer = cemap("reason", path, "--target", "r some Thing", "--holds", "B7")[1]
    assert answer.endswith("may be missed:\n  B7 SubClassOf r value i7  [an individual in a class expression]\n")


def test_one_observation_is_not_too_many(cemap, tmp_path):
    path = tmp_path / "counts.owl"
    path.write_text("Ontology:\nObjectProperty: r Class: A DisjointWith: B")
    question = "reason", path, "--target", "r min 10000", "--holds", "r min 5000 A and r min 5000 B"
    assert cemap(*question)[1] == "unknown: the question is past the limit on effort; try --hermit\n"
    assert "fewer observations" in cemap(*question, "--holds", "A")[1]


def test_an_incomplete_answer_says_what_is_at_stake(cemap):
    out = cemap("reason", PIZZAS, "--target", "ItalianPizza", "--holds", "Pizza")[1]
    assert out.startswith("undetermined: the observations and the axioms that cemap can use do not settle")
    assert "a proof may have been missed" in out
    assert "the proof is valid" in cemap("reason", PIZZAS, "--target", "Pizza", "--holds", "Margherita")[1]


def test_a_question_outside_the_logic_is_told_what_to_use_instead(cemap):
    status, _, err = cemap("reason", PIZZAS, "--target", "calories some string[length 4]")
    assert status == 2
    assert "exact values" in err


def test_a_suggestion_gives_each_iri_once(cemap, tmp_path):
    path = tmp_path / "twins.owl"
    path.write_text("Ontology:\nClass: <http://example.org/a#Cat>\nClass: <http://example.org/b#Cat>\n")
    assert (
        "Did you mean <http://example.org/a#Cat> or <http://example.org/b#Cat>?"
        in (cemap("reason", path, "--target", "Cats")[2])
    )


def test_hermit_without_java(cemap, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, err = cemap("check", BUILDINGS, "--hermit")
    assert status == 2
    assert "needs Java" in err
