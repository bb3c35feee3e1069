"""The manual's code runs, and its links and its reference fit the package."""

import inspect
import re
import shlex
from pathlib import Path

import httpx
import pytest

import cemap
from cemap.cli import COMMANDS, main
from tests.page.service import listening, service_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def test_the_tutorial_leads_from_a_model_to_a_served_explanation(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names, commands = {}, []
    for language, code in blocks(ROOT / "docs" / "tutorial.md")[:-1]:  # tests/labelling runs the last
        if file := re.match(r"# (\S+)\n", code):
            Path(file[1]).write_text(code[file.end() :])
        elif language == "sh":
            commands += map(shlex.split, code.splitlines())
        else:
            exec(code, names)
    printed, text = capsys.readouterr().out, names["explainer"].explain(names["new_x"].iloc[0]).text
    assert "learned rule" in printed
    assert any("soft axiom" in each.text for each in names["explainer"].explain_batch(names["new_x"]))

    (_, *explain), (_, _, bundle, _, model), (_, _, upload, url) = commands
    assert main(explain) == 0
    assert text in " ".join(capsys.readouterr().out.split())
    with listening(service_of({tmp_path / bundle: {"model": model}})) as address:
        files = {"file": Path(upload.partition("@")[2]).read_bytes()}
        assert httpx.post(url.replace("http://127.0.0.1:8000", address), files=files, timeout=60).json()["text"] == text


def test_the_readme_opens_with_code_from_the_tutorial():
    assert blocks(ROOT / "README.md")[0] in blocks(ROOT / "docs" / "tutorial.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings], anchor


def test_the_reference_names_all_that_is_public():
    reference = (ROOT / "docs" / "api.md").read_text()
    members = [name for name, _ in inspect.getmembers(cemap.Explainer) if not name.startswith("_")]
    names = [*cemap.__all__, *members, *(f"cemap {command}" for command in COMMANDS)]
    assert [name for name in names if not re.search(rf"`[\w.]*{name}\b", reference)] == []
