"""Serve explanations over HTTP."""

import argparse
import ipaddress
import signal
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from cemap.cli.explain import add_model_argument
from cemap.errors import CemapError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundles", type=Path, nargs="+", metavar="BUNDLE", help="served under its folder's name")
    parser.add_argument("--host", default="127.0.0.1", metavar="H", help="an IP address; default: %(default)s")
    parser.add_argument("--port", type=int, default=8000, metavar="P", help="default: %(default)s")
    add_model_argument(parser)
    parser.add_argument(
        "--allow-unauthenticated", action="store_true", help="listen beyond loopback, for anyone who can reach the port"
    )


def run(arguments: argparse.Namespace) -> None:
    try:
        host = ipaddress.ip_address("127.0.0.1" if arguments.host == "localhost" else arguments.host)
    except ValueError:
        raise CemapError(f"--host must be an IP address, such as 127.0.0.1, not {arguments.host}.") from None
    if not host.is_loopback and not arguments.allow_unauthenticated:
        raise CemapError(
            f"Anyone who can reach {host} could use the service. Add --allow-unauthenticated to accept that."
        )
    if not 1 <= arguments.port <= 65535:
        raise CemapError(f"--port must be from 1 to 65535, not {arguments.port}.")

    from cemap.serving.local import serving

    url = f"http://{host if host.version == 4 else f'[{host}]'}:{arguments.port}"
    print("Starting Ray Serve...", file=sys.stderr)
    with suppress(KeyboardInterrupt), serving(arguments.bundles, str(host), arguments.port, arguments.model) as names:
        print(f"Serving {', '.join(names)} at {url}; Ctrl-C stops it. Try:")
        print(f"  curl --data-binary @INPUT {url}/v1/bundles/{quote(names[0])}/explain", flush=True)
        while True:
            signal.pause()
