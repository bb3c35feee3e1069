"""A Ray that only this machine can reach. No public setting gives that, so check this file against each new release."""

import logging
import os
import secrets
import signal
import tempfile
from pathlib import Path

import ray
from ray._common.tls_utils import add_port_to_grpc_server
from ray._private import ray_constants
from ray._raylet import Config  # type: ignore[attr-defined]

from cemap.errors import CemapError
from cemap.ray_runtime.retries import in_brief

USAGE_CONFIG = "ray_bootstrap_config.yaml"

# Ray reads that file some time after `ray.init` returns, so the folders last until this process ends.
_SCRATCH_HOMES: list[tempfile.TemporaryDirectory[str]] = []


def start_private_ray(metrics_port: int | None = None) -> None:
    """Ray on loopback only, behind a fresh token, contacting nothing.

    Even with usage statistics off, Ray asks the cloud providers' metadata addresses where it is running, unless it
    finds a cluster launcher's file in the home folder. So it starts with a scratch home that holds one.
    """
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    ray_constants.ENABLE_RAY_CLUSTER = False  # this process read the variable when it imported Ray
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    Config.initialize("")  # Before 2.61, this process would keep the mode that it read when it imported Ray.
    home = str(Path.home())
    scratch = tempfile.TemporaryDirectory(prefix="cemap-ray-")
    _SCRATCH_HOMES.append(scratch)
    (Path(scratch.name) / USAGE_CONFIG).write_text("{}")
    os.environ["HOME"] = scratch.name
    try:
        ray.init(
            address="local",
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
            object_store_memory=512 * 2**20,  # workers exchange files, so little passes through it
            runtime_env={"env_vars": {"HOME": home}},
            _metrics_export_port=metrics_port,
        )
    except Exception as error:  # Ray raises a plain Exception when its processes are slow to start.
        raise CemapError(f"Ray did not start, perhaps because this machine is busy. {in_brief(error)}") from None
    finally:
        os.environ["HOME"] = home
    # Ray's own handler exits at once, with a stack dump, before Ray's processes have been ended.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def keep_replica_on_loopback() -> None:
    """Call from a deployment's constructor.

    Straight after it, Serve opens a gRPC port on every interface, even where the rest of Ray listens on loopback
    only. No setting changes that address.
    """
    from ray.serve._private import replica  # A study has no use for Serve, which is slow to import.

    if not ray_constants.ENABLE_RAY_CLUSTER:
        replica.add_port_to_grpc_server = lambda server, address: add_port_to_grpc_server(server, "127.0.0.1:0")
