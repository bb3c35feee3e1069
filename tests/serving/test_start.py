"""Tokens, and what is refused before Ray starts."""

import json
from unittest.mock import MagicMock, Mock

import pytest
from fastapi.testclient import TestClient

from cemap import CemapError
from cemap.bundle import bundle
from cemap.cli import main
from cemap.serving import build
from cemap.serving.api import create_api
from cemap.serving.catalogue import served_bundle
from cemap.serving.deployments import MainNetwork, MapperEnsemble, Reasoner
from cemap.serving.guards import Queue, digest_of
from cemap.serving.service import Service
from cemap.serving.settings import Settings
from cemap.serving.sources import find_sources
from tests.conftest import DATA


@pytest.mark.parametrize(
    ("header", "status"), [("", 401), ("Bearer wrong", 401), ("secret", 401), ("bearer secret", 404)]
)
def test_every_route_of_a_bundle_needs_the_token(header, status):
    metrics = MagicMock(middleware=lambda app, names: app)
    client = TestClient(create_api(Service({}, MagicMock(), Queue(1), digest_of("secret"), metrics)))
    paths = {path: verbs for path, verbs in client.get("/openapi.json").json()["paths"].items() if "{name}" in path}
    assert len(paths) == 9
    for path, (verb,) in paths.items():
        url = f"{path.format(name='none', number=0)}?board=........."
        assert client.request(verb, url, headers={"Authorization": header}).status_code == status
    assert (client.get("/v1/bundles").status_code, client.get("/").status_code) == (401, 200)


@pytest.mark.parametrize("content", [b"secret", b"secret\r\n", b"\xef\xbb\xbf secret\n\n"])
def test_a_token_file_as_editors_save_it(tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    assert Settings(("x",), token_file=str(tmp_path / "token")).token() == "secret"


def test_an_empty_token_does_not_open_the_service(stored_bundle, monkeypatch, capsys):
    monkeypatch.setenv("CEMAP_TOKEN", "")
    assert main(["serve", str(stored_bundle)]) == 2
    assert "must hold one token" in capsys.readouterr().err


def test_a_damaged_or_newer_bundle_is_refused_with_the_reason(stored_bundle, capsys):
    (stored_bundle / "mappers.safetensors").write_bytes(b"")
    assert main(["serve", str(stored_bundle)]) == 2
    assert "mappers.safetensors has changed" in capsys.readouterr().err
    (stored_bundle / "manifest.json").write_text(json.dumps({"format": "cemap-bundle", "version": 99}))
    assert main(["serve", str(stored_bundle)]) == 2
    assert "newer cemap" in capsys.readouterr().err


def test_a_late_replica_never_gets_another_bundle(stored_bundle):
    source = find_sources(Settings((str(stored_bundle),)))["kept"]
    manifest = json.loads((stored_bundle / "manifest.json").read_text())
    (stored_bundle / "manifest.json").write_text(json.dumps(manifest | {"min_belief": 0.9}))
    with pytest.raises(CemapError, match="changed since the service started"):
        source.read()


@pytest.mark.parametrize(
    ("load", "files"),
    [
        (lambda sources: served_bundle("kept", sources["kept"]), {"ontology"}),
        (MainNetwork.func_or_class, {"network", "mappers"}),
        (MapperEnsemble.func_or_class, {"mappers"}),
        (Reasoner.func_or_class, {"ontology", "surrogate"}),
    ],
    ids=["Routes", "MainNetwork", "MapperEnsemble", "Reasoner"],
)
def test_each_deployment_loads_only_its_part(load, files, monkeypatch):
    sources, read = {"kept": find_sources(Settings((str(DATA / "bundle-v2"),)))["bundle-v2"]}, {}
    for name in ("network", "mappers", "surrogate", "ontology"):
        monkeypatch.setattr(bundle, f"read_{name}", read.setdefault(name, Mock(wraps=getattr(bundle, f"read_{name}"))))
    load(sources)
    assert {name for name, spy in read.items() if spy.called} == files
    assert read["mappers"].call_count <= 1  # none of the controls


@pytest.mark.parametrize(
    ("args", "cause"),
    [({}, "bundles"), ({"bundles": "x", "queue": 1}, "queue_length"), ({"bundles": "x", "batch_size": 0}, "from 1")],
)
def test_bad_args_are_named(args, cause):
    with pytest.raises(CemapError, match=cause):
        build(args)
