import pytest
import ray

from cemap.ray_runtime.cluster import Cluster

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
        ([{}], 5, 0.25, True, (1, 1, 0)),
    ],
)
def test_workers_fit_the_cluster(monkeypatch, nodes, tasks, gpu_share, accelerated, expected):
    monkeypatch.setattr(ray, "is_initialized", lambda: True)
    monkeypatch.setattr(ray, "nodes", lambda: [{"Alive": True, "Resources": node} for node in nodes])
    share = Cluster(gpu_share).share(tasks, accelerated=accelerated)
    assert (share.workers, share.cpus, share.gpus) == expected
