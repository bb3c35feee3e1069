"""Whenever a save is cut short, the old bundle or the new one opens, and saving again works."""

import json
import shutil
from pathlib import Path

import pytest

import cemap
from cemap.bundle.manifest import checksum, open_manifest
from cemap.bundle.replacing import read_between_saves, remove_bundle
from cemap.storage import Location
from tests.conftest import DATA

IMAGE = DATA / "building.png"
CHANGES = [(Path, "write_bytes"), (Path, "replace"), (Location, "unlink"), (Location, "remove_folder")]


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def moments(folder, act):
    """Copies of the folder after each change that `act` makes: what a kill at that moment would leave."""
    copies = []

    def copying(change):
        def changed(*arguments):
            result = change(*arguments)
            if folder.exists():
                copies.append(shutil.copytree(folder, folder.with_name(f"moment {len(copies)}")))
            return result

        return changed

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in CHANGES:
            patch.setattr(owner, name, copying(getattr(owner, name)))
        act()
    return copies


@pytest.fixture(scope="module")
def new():
    return cemap.load(DATA / "bundle-v1")


def test_a_bundle_opens_at_every_moment_of_its_replacement(new, tmp_path):
    folder = shutil.copytree(DATA / "bundle-v2", tmp_path / "bundle")
    (folder / "notes.txt").write_text("mine")
    old = open_manifest(folder)
    copies = moments(folder, lambda: new.save(folder))
    assert files_in(folder) == {*open_manifest(folder).files, "manifest.json", "notes.txt"}
    is_new = [[old, open_manifest(folder)].index(open_manifest(copy)) for copy in copies]
    assert is_new == sorted(is_new)
    assert min(is_new.count(0), is_new.count(1)) > 3
    mixed = copies[-6]  # The new files lie beside the old manifest.
    assert json.loads((mixed / "manifest.json").read_text())["files"] == old.files
    assert cemap.load(mixed).explain(IMAGE) == new.explain(IMAGE)
    for copy in copies:
        new.save(copy)
        assert files_in(copy) == files_in(folder)


def test_a_first_save_that_was_cut_short_can_be_repeated(new, tmp_path):
    folder = tmp_path / "bundle"
    for copy in moments(folder, lambda: new.save(folder)):
        new.save(copy)
        assert files_in(copy) == files_in(folder)


def test_a_reader_that_is_overtaken_by_a_save_gets_one_whole_bundle(new, tmp_path):
    folder, saves = shutil.copytree(DATA / "bundle-v2", tmp_path / "bundle"), [new.save]

    def read(copy):
        listed = open_manifest(copy).files
        while saves:
            saves.pop()(folder)
        return listed["mappers.safetensors"], checksum(copy / "mappers.safetensors")

    listed, found = read_between_saves(folder, read)
    assert listed == found


def test_a_removal_that_was_cut_short_can_be_finished(stored_bundle):
    (stored_bundle / "ontology" / "notes.txt").write_text("mine")
    for copy in moments(stored_bundle, lambda: remove_bundle(Location.of(stored_bundle))):
        remove_bundle(Location.of(copy))
        assert files_in(copy) == {"ontology/notes.txt"}
