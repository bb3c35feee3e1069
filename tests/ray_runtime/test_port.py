"""Starting Serve on a port, with Ray's own start replaced."""

import os
import socket
from unittest.mock import MagicMock, patch

import pytest
from ray.exceptions import ActorDiedError

from cemap import CemapError
from cemap.ray_runtime import private_serve as module
from cemap.ray_runtime.private_serve import private_serve


@pytest.fixture
def port(monkeypatch):
    for name in ("ray", "serve", "start_private_ray"):
        monkeypatch.setattr(module, name, MagicMock())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with patch.dict(os.environ):
        yield port


def test_a_second_service_is_refused_even_before_the_first_listens(port):
    with private_serve("127.0.0.1", port), pytest.raises(CemapError, match="already in use"):
        private_serve("127.0.0.1", port).__enter__()


@pytest.mark.parametrize("shares", [False, True])
def test_another_programs_port_is_refused(port, shares):
    with socket.create_server(("127.0.0.1", port), reuse_port=shares), pytest.raises(CemapError, match="in use"):
        private_serve("127.0.0.1", port).__enter__()


def test_a_service_can_start_straight_after_another_has_stopped(port):
    with private_serve("127.0.0.1", port), socket.socket() as proxy:
        proxy.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        proxy.bind(("127.0.0.1", port))
        proxy.listen()
        with socket.create_connection(("127.0.0.1", port)):
            proxy.accept()[0].close()  # The side that closes first keeps the connection for a minute.
    with private_serve("127.0.0.1", port):
        assert module.serve.start.call_count == 2


@pytest.mark.parametrize("error", [ActorDiedError(), TimeoutError("HTTP proxies not available after 60s.")])
def test_a_proxy_that_dies_while_starting_gives_one_message(port, error):
    module.serve.start.side_effect = error
    with pytest.raises(CemapError, match="Ray Serve did not start"):
        private_serve("127.0.0.1", port).__enter__()
    module.ray.shutdown.assert_called_once()
