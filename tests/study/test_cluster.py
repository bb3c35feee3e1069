import errno
import re
from pathlib import Path
from unittest.mock import Mock

import pytest
import ray
import torch
from ray.exceptions import ActorDiedError

import cemap
from cemap import CemapError
from cemap.ray_runtime.cluster import Cluster
from cemap.ray_runtime.devices import claim_device
from cemap.ray_runtime.retries import failure_in, outcome_of, with_retries

CPUS, GPUS = {"CPU": 8.0}, {"CPU": 16.0, "GPU": 2.0}


@pytest.mark.parametrize(
    ("nodes", "tasks", "gpu_share", "accelerated", "expected"),
    [
        ([CPUS], 100, 0.25, True, (8, 1, 0)),
        ([CPUS], 2, 0.25, True, (2, 4, 0)),
        ([CPUS, CPUS], 1, 0.25, True, (1, 8, 0)),
        ([CPUS], 2, 0.25, False, (2, 1, 0)),
        ([CPUS, GPUS], 100, 0.25, True, (8, 1, 0.25)),
        ([CPUS, GPUS], 100, 0.4, True, (4, 1, 0.4)),
        ([CPUS, GPUS], 2, 0.25, True, (2, 1, 1)),  # else both would share the first GPU
        ([CPUS, GPUS], 4, 0.25, True, (4, 1, 0.3333)),
        ([{"CPU": 2.0, "GPU": 2.0}], 100, 0.25, True, (2, 1, 1)),
        ([CPUS, GPUS], 100, 0.25, False, (24, 1, 0)),
        ([CPUS, GPUS], 100, 0, True, (24, 1, 0)),
        ([{"CPU": 8.0, "GPU": 1.0, "accelerator_type:M2-Pro": 1.0}], 100, 0.25, True, (8, 1, 0)),
        ([{"CPU": 8.0, "GPU": 1.0, "accelerator_type:M60": 1.0}], 100, 0.25, True, (4, 1, 0.25)),  # NVIDIA's
        ([{}], 5, 0.25, True, (1, 1, 0)),
    ],
)
def test_workers_fit_the_cluster(monkeypatch, nodes, tasks, gpu_share, accelerated, expected):
    monkeypatch.setattr(ray, "is_initialized", lambda: True)
    monkeypatch.setattr(ray, "nodes", lambda: [{"Alive": True, "Resources": node} for node in nodes])
    share = Cluster(gpu_share).share(tasks, accelerated=accelerated)
    assert (share.workers, share.cpus, share.gpus) == expected


def attempts(*errors):
    """Runs work that raises these errors in turn, as a worker and its driver would. Returns how often it ran."""
    work = Mock(side_effect=[*errors, None])

    def attempt():
        if failure := failure_in(outcome_of(work)):
            raise failure

    with_retries(attempt)
    return work.call_count


def test_lost_workers_and_connections_are_tried_again():
    assert attempts(ActorDiedError(), OSError("curlCode: 28, Timeout was reached"), ActorDiedError()) == 4


@pytest.mark.parametrize(
    ("errors", "message"),
    [
        ([ActorDiedError()] * 4, "died.* 4 attempts"),
        ([OSError("ACCESS_DENIED")] * 4, "could not use the store.*ACCESS_DENIED"),
        ([OSError(errno.ENOSPC, "No space left")], "No space left"),
        ([CemapError("A mistake.")], "^A mistake.$"),
    ],
)
def test_what_another_attempt_would_not_mend_ends_in_one_message(errors, message):
    with pytest.raises(CemapError, match=message):
        attempts(*errors)


def test_a_worker_says_so_when_its_gpu_is_missing(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: True)
    monkeypatch.setattr(ray, "get_gpu_ids", lambda: [0])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.warns(UserWarning, match="torch finds none"):
        assert claim_device(1).type == "cpu"
    with pytest.warns(UserWarning, match="torch finds none"):  # on the driver
        assert attempts() == 1
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert (claim_device(1).type, outcome_of(list)["warning"]) == ("cuda", "")


def test_rays_internals_are_used_in_one_folder():
    package, private = Path(cemap.__file__).parent, re.compile(r"\bray(\.\w+)*\._|from ray\S* import _")
    users = {path.relative_to(package).parts[0] for path in package.rglob("*.py") if private.search(path.read_text())}
    assert users == {"ray_runtime"}
