"""`cemap.fit` and a study run one sequence, which sends each input through the network once."""

from collections import Counter
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

import cemap
from cemap.domains.custom.study import Domain
from cemap.inputs.kinds.image import ImageInput
from cemap.inputs.recording import Recording, runs
from cemap.mapping.config import QUICK
from cemap.mapping.design import select
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.taps import Tap
from cemap.progress import Progress
from cemap.storage import Location
from cemap.study.domain import RunContext
from cemap.study.settings import read_study
from cemap.study.stages import extract
from cemap.study.stages.search import search_jobs
from tests import lights
from tests.custom.test_study import IMAGES, make_project
from tests.data.lights_model import trained
from tests.without_ray import write_parts


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """The project, its bundle from `cemap.fit`, and how often each network saw each input."""
    project, model, seen = make_project(tmp_path_factory.mktemp("project")), trained(), Counter()

    def count(module, inputs):
        seen.update((next(module.parameters()).sum().item(), x.numpy().tobytes()) for x in inputs[0])

    model.register_forward_pre_hook(count)
    explainer = cemap.fit(model, project / "images", project / "labels.csv", project / "lights.ttl", ["Go"])
    return project, explainer._bundle, seen


def test_a_study_gives_the_mappers_that_fit_gives(fitted, monkeypatch):
    project, bundle, _ = fitted
    monkeypatch.setattr(extract, "write_parts", write_parts)
    study, run = read_study(project / "study.toml"), Location.of(project / "run")
    study = replace(study, bundle=replace(study.bundle, mappers=QUICK))
    (subject,) = Domain(project / "study.toml", study).prepare(RunContext(run, None, Progress(), None))
    jobs = [job for job in search_jobs(study, subject, run) if job.purpose != "comparison"]
    sources = {each.stage.key: each for job in jobs for group in job.sources.values() for each in group}
    extract.extract(list(sources.values()), None, Progress())
    expected = {"bundle": bundle.mappers, **bundle.controls}
    assert [job.purpose for job in jobs] == list(expected)
    for job in jobs:
        found = select(job.design(torch.device("cpu"), lambda: None)[0])
        for ours, theirs in zip(found, expected[job.purpose], strict=True):
            assert asdict(replace(ours.card, scores={})) == asdict(replace(theirs.card, scores={}))
            torch.testing.assert_close(ours.module.state_dict(), theirs.module.state_dict())
            if ours.head:
                torch.testing.assert_close(ours.head.state_dict(), theirs.head.state_dict())


def test_fit_runs_each_input_once_through_each_network_but_for_a_few_samples(fitted):
    seen = fitted[2]
    assert len({weights for weights, _ in seen}) == 2
    assert sum(times == 1 for times in seen.values()) > 2 * len(IMAGES) - 60


def test_a_recording_gives_any_rows_in_any_order_as_the_network_does():
    network, taps = MainNetwork(lights.network(), ImageInput(16), Outputs("binary", ("Go",))), [Tap("0", grid=2)]
    recording, rows, ran = Recording(IMAGES, network, taps), np.array([9, 2, 40, 7, 21, 3]), []
    recording.keep(np.arange(5), ran.append)
    recording.keep(np.arange(20, 30), ran.append)
    ((scores, found),) = runs(network, recording, rows, taps)
    expected = network.run(IMAGES[rows], taps)
    np.testing.assert_allclose(scores, expected[0], atol=1e-6)
    np.testing.assert_allclose(found.joined(taps), expected[1].joined(taps), atol=1e-6)
    recording.keep(np.arange(8), ran.append)
    assert ran == [5, 10, 3]
