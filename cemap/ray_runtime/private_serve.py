"""Serve on a Ray of its own, with a port that no other service shares."""

import errno
import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import ray
from ray import serve
from ray.exceptions import RayError

from cemap.errors import CemapError
from cemap.ray_runtime import proxy
from cemap.ray_runtime.loopback import start_private_ray
from cemap.ray_runtime.retries import in_brief

QUIET = {"log_level": "ERROR", "enable_access_log": False}


@contextmanager
def private_serve(host: str, port: int, metrics_port: int | None = None) -> Iterator[None]:
    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    os.environ.setdefault(proxy.VARIABLE, "cemap.serving.proxy_middleware")
    # By default Serve kills a proxy that has not started after three waits of 5 seconds, as on a busy machine.
    os.environ.setdefault("RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S", "60")
    with ExitStack() as stack:
        stack.enter_context(_reserved(host, port, "--host or --port"))
        if metrics_port:
            stack.enter_context(_reserved("127.0.0.1", metrics_port, "--metrics-port"))
            os.environ.setdefault("RAY_AUTH_SKIP_METRICS", "1")  # Prometheus does not have the private Ray's token.
        stack.callback(ray.shutdown)
        start_private_ray(metrics_port)
        with _starting():
            serve.start(http_options={"host": host, "port": port}, logging_config=QUIET)
        yield


def deploy(application: serve.Application) -> None:
    with _starting():
        serve.run(application, name="cemap", logging_config=QUIET)


@contextmanager
def _starting() -> Iterator[None]:
    try:
        yield
    except (RayError, TimeoutError, RuntimeError) as error:
        raise CemapError(
            f"Ray Serve did not start, perhaps because this machine is busy or short of memory. Try again. "
            f"Ray says: {in_brief(error)}"
        ) from None


@contextmanager
def _reserved(host: str, port: int, flags: str) -> Iterator[None]:
    """Serve listens with SO_REUSEPORT, so two services on one port would both start and split the requests.

    The UDP port of the same number is held as a lock. The system frees it when this process ends, however it ends.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, socket.SOCK_DGRAM) as lock, socket.socket(family) as client:
        try:
            lock.bind((host, port))
            # Binding as Serve does allows for the connections that a stopped service leaves waiting for a minute.
            socket.create_server((host, port), family=family, reuse_port=True).close()
            client.settimeout(1)
            if not client.connect_ex((host, port)):  # Another program listens with SO_REUSEPORT.
                raise OSError(errno.EADDRINUSE, "")
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise CemapError(f"Cannot listen on {host}:{port}: {cause}. Choose another {flags}.") from None
        yield
