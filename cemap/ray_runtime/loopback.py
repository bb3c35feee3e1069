"""Keeping a replica's own port on loopback."""

from ray._common.tls_utils import add_port_to_grpc_server
from ray._private import ray_constants
from ray.serve._private import replica


def keep_replica_on_loopback() -> None:
    """Call from a deployment's constructor.

    Straight after it, Serve opens a gRPC port on every interface, even where the rest of Ray listens on loopback
    only. No setting changes that address.
    """
    if not ray_constants.ENABLE_RAY_CLUSTER:
        replica.add_port_to_grpc_server = lambda server, address: add_port_to_grpc_server(server, "127.0.0.1:0")
