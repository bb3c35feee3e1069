"""The files in cluster/, against Ray's and Kubernetes's own schemas."""

import shlex
from importlib.metadata import version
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


@pytest.mark.parametrize(("name", "key"), [("rayjob.yaml", "rayClusterSpec"), ("rayservice.yaml", "rayClusterConfig")])
def test_each_template_is_a_valid_pod_for_this_ray(name, key):
    cluster = read(name)["spec"][key]
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}, **group["template"]}
        kubernetes_validate.validate(pod, "1.34", strict=True)
    assert cluster["rayVersion"] == version("ray")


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
