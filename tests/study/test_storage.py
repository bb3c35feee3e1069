"""A folder behaves the same here and in an object store."""

import threading
import time
from contextlib import suppress
from urllib.parse import unquote

import pyarrow as pa
import pytest

import cemap
from cemap.bundle.bundle import read_bundle, write_bundle
from cemap.bundle.manifest import open_manifest
from cemap.cli import main
from cemap.ray_runtime.actors import Part, PartedStage
from cemap.stages import Stage
from cemap.storage import Location
from cemap.study import lease
from cemap.study.folder import claimed, read_run
from tests.conftest import DATA
from tests.store import SECRET, s3_store


@pytest.fixture(scope="module")
def store():
    with s3_store() as url:
        yield url


@pytest.fixture(params=["disk", "file", "s3"])
def name(request, tmp_path, store):
    folder = tmp_path / "a run"
    return {"disk": str(folder), "file": folder.as_uri(), "s3": store(tmp_path.name)}[request.param]


@pytest.fixture
def quick_leases(monkeypatch):
    monkeypatch.setattr(lease, "BEAT", 0.05)
    monkeypatch.setattr(lease, "PATIENCE", 3)


def test_files_are_written_listed_and_removed(name):
    folder, table = Location.of(name), pa.table({"a.b": [1, 2]})
    assert (folder.exists(), folder.names()) == (False, [])
    (folder / "notes.gz").write_bytes(b"not compressed")
    (folder / "inner" / "rows.parquet").write_table(table)
    assert (folder.names(), folder.sizes()) == (["inner", "notes.gz"], {"notes.gz": 14})
    assert (folder / "notes.gz").read_bytes() == b"not compressed"
    assert (folder / "inner" / "rows.parquet").parquet().read() == table
    (folder / "inner").remove_folder()
    (folder / "never").unlink()
    assert folder.names() == ["notes.gz"]


@pytest.mark.parametrize("typed", ["my runs/café", "100% #1 [a+b]", "my%20runs/caf%C3%A9"])
def test_a_url_may_be_typed_with_any_letters(store, tmp_path, typed):
    meant = unquote(typed)
    (Location.of(store(typed)) / "file").write_bytes(b"1")
    assert (Location.of(store("")) / meant).sizes() == {"file": 1}
    assert Location.of(f"file://{tmp_path}/{typed}") == Location.of(tmp_path / meant)


def test_a_bundle_in_a_store_opens_at_every_moment_of_its_replacement(store, monkeypatch):
    folder, seen, write = Location.of(store("replaced")), [], Location.write_bytes

    def write_and_open(file, content):
        write(file, content)
        with folder.fetched() as copy:
            seen.append(open_manifest(copy).network.kind)

    write_bundle(read_bundle(DATA / "bundle-v2"), folder)
    monkeypatch.setattr(Location, "write_bytes", write_and_open)
    write_bundle(read_bundle(DATA / "bundle-v1"), folder)
    assert list(dict.fromkeys(seen)) == ["stack", "cnn"]
    assert len(folder.sizes(recursive=True)) == 4


def test_an_interrupted_write_leaves_the_earlier_file(name):
    (file := Location.of(name) / "file").write_bytes(b"earlier")
    with suppress(KeyboardInterrupt), file.drafted() as draft:
        draft.write_bytes(b"ha")
        raise KeyboardInterrupt
    assert (file.parent.names(), file.read_bytes()) == (["file"], b"earlier")


def test_edits_to_a_copy_are_made_in_the_folder(name):
    folder = Location.of(name)
    for file in ("kept", "shown/changed", "shown/removed", "shown-not/other"):
        (folder / file).write_bytes(b"old")
    with folder.edited(last="added", only=["shown"]) as copy:
        (copy / "shown" / "changed").write_bytes(b"newer")
        (copy / "shown" / "removed").unlink()
        (copy / "added").write_bytes(b"1")
    assert folder.sizes(recursive=True) == {"added": 1, "kept": 3, "shown-not/other": 3, "shown/changed": 5}


def test_a_stage_trusts_only_whole_files(name):
    stage, parts = Stage.within(Location.of(name), "dataset", "scenes", 1), [Part(1, n) for n in range(3)]
    for number in (0, 1):
        stage.part(number).write_table(pa.table({"id": [number]}))
    whole = stage.part(1).read_bytes()
    stage.part(1).write_bytes(whole[:-1])
    assert (stage.done, list(PartedStage.resumed(stage, parts, {}).parts)) == (False, [1, 2])
    stage.part(1).write_bytes(whole)
    stage.finish({})
    assert stage.done
    stage.part(0).write_bytes(b"")
    assert not stage.done


def test_a_folder_has_one_writer_at_a_time(name, quick_leases):
    with claimed(name) as folder:
        first = read_run(folder)
        with pytest.raises(cemap.CemapError, match="Another `cemap run`") as refusal:
            claimed(name).__enter__()
    assert SECRET not in str(refusal.value)
    with claimed(name) as folder:
        assert read_run(folder) == first


def test_of_writers_that_start_together_no_two_get_in(store, quick_leases):
    inside, most = [], []

    def attempt():
        with suppress(lease.Busy), lease.leased(Location.of(store("rivals"))):
            inside.append(1)
            time.sleep(0.3)
            most.append(len(inside))
            inside.pop()

    threads = [threading.Thread(target=attempt) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    attempt()
    assert set(most) == {1}


def test_a_killed_writers_lease_is_outwaited_and_a_stalled_writer_stops(store, quick_leases):
    (left := Location.of(store("killed")) / f"{lease.PREFIX}gone").write_bytes(b"")

    def stall():
        with claimed(store("killed")) as folder:
            assert not left.exists()
            for _ in range(3000):
                for own in [name for name in folder.names() if name.startswith(lease.PREFIX)]:
                    (folder / own).unlink()  # as a successor would
                time.sleep(0.01)

    with pytest.raises(cemap.CemapError, match="has taken over"):
        stall()


def test_a_bundle_opens_from_a_store(store, stored_bundle):
    for path in (path for path in stored_bundle.rglob("*") if path.is_file()):
        (Location.of(store("runs/kept")) / path.relative_to(stored_bundle).as_posix()).write_bytes(path.read_bytes())
    image = DATA.parents[1] / "docs" / "images" / "store.png"
    assert cemap.load(store("runs/kept")).explain(image).to_json() == cemap.load(stored_bundle).explain(image).to_json()
    with pytest.raises(cemap.CemapError, match="s3://bucket/runs is not a bundle"):
        cemap.load(store("runs"))


@pytest.mark.parametrize(
    ("out", "tracking", "message"),
    [
        (lambda store: store("run"), None, "Set MLFLOW_TRACKING_URI"),
        (lambda store: store("run", "missing"), "sqlite://", "Check that its bucket exists"),
        (lambda store: store("run").replace("s3:", "s4:"), None, "Give a folder, or a URL such as"),
    ],
)
def test_a_wrong_url_is_refused_without_showing_its_secret(store, monkeypatch, capsys, out, tracking, message):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking or "")
    assert main(["run", str(DATA / "tiny.toml"), "--out", out(store)]) == 2
    said = capsys.readouterr().err
    assert message in said
    assert SECRET not in said
