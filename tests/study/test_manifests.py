"""The files in cluster/, against Ray's and Kubernetes's own schemas."""

import shlex
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.serve.schema import ServeDeploySchema

from cemap.cli import main
from cemap.serving import deployments
from cemap.serving.settings import read_settings

CLUSTER = Path(__file__).parents[2] / "cluster"


def read(name):
    return yaml.safe_load((CLUSTER / name).read_text())


def test_the_launcher_accepts_its_file_and_installs_nothing():
    config = prepare_config(read("aws.yaml"))
    validate_config(config)
    assert config["head_setup_commands"] == config["worker_setup_commands"] == []


def test_the_launchers_defaults_are_not_relied_on():
    """They are an Ubuntu 18.04 image, and a role for the head that may not give workers theirs."""
    for node in prepare_config(read("aws.yaml"))["available_node_types"].values():
        assert {"ImageId", "IamInstanceProfile"} <= node["node_config"].keys()
    assert [each["Action"] for each in read("aws-head-policy.json")["Statement"]] == ["iam:PassRole"]


def test_the_autoscaler_can_reach_workers_and_only_those_with_gpus_ask_for_them():
    assert {"openssh-client", "rsync"} <= set((CLUSTER / "Dockerfile").read_text().split())
    nodes = read("aws.yaml")["available_node_types"]
    assert [name for name, node in nodes.items() if "NVIDIA_VISIBLE_DEVICES=all" in str(node.get("docker"))] == [
        "search"
    ]


@pytest.mark.parametrize(("name", "key"), [("rayjob.yaml", "rayClusterSpec"), ("rayservice.yaml", "rayClusterConfig")])
def test_each_template_is_a_valid_pod_for_the_images_ray(name, key):
    cluster = read(name)["spec"][key]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}, **group["template"]}
        kubernetes_validate.validate(pod, "1.34", strict=True)
    assert f"ray=={cluster['rayVersion']}" in (CLUSTER.parent / "constraints.txt").read_text().split()


def test_the_service_is_one_that_serve_and_cemap_accept():
    config = ServeDeploySchema.model_validate(yaml.safe_load(read("rayservice.yaml")["spec"]["serveConfigV2"]))
    (application,) = config.applications
    assert read_settings(application.args).bundles
    assert {each.name for each in application.deployments} <= {"Routes", *vars(deployments)}


def test_the_job_runs_the_study_that_the_image_holds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written = (CLUSTER / "Dockerfile").read_text().partition("&& cemap ")[2].splitlines()[0]
    assert main(written.split()) == 0
    _, command, study, *_ = shlex.split(read("rayjob.yaml")["spec"]["entrypoint"])
    assert command == "run"
    assert Path(study).relative_to("/opt/cemap").is_file()
