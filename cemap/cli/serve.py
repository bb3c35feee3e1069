"""Serve explanations over HTTP, with a web page."""

import argparse
import ipaddress
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from cemap.cli.explain import add_model_argument
from cemap.errors import CemapError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundles", nargs="+", metavar="BUNDLE", help="a folder, or an MLflow URI like models:/NAME/1")
    parser.add_argument("--host", default="127.0.0.1", metavar="H", help="an IP address; default: %(default)s")
    parser.add_argument("--port", type=int, default=8000, metavar="P", help="default: %(default)s")
    add_model_argument(parser)
    parser.add_argument("--token-file", metavar="FILE", help="holds the bearer token; or set CEMAP_TOKEN")
    parser.add_argument(
        "--allow-unauthenticated", action="store_true", help="listen beyond loopback, for anyone who can reach the port"
    )
    parser.add_argument("--no-samples", action="store_true", help="do not show held-out inputs from a bundle's run")
    parser.add_argument("--queue-length", type=int, default=512, metavar="N", help="in inputs; default: %(default)s")
    parser.add_argument("--metrics-port", type=int, metavar="P", help="for Prometheus, on loopback")


def run(arguments: argparse.Namespace) -> None:
    from cemap.serving.settings import TOKEN, read_settings

    try:
        host = ipaddress.ip_address("127.0.0.1" if arguments.host == "localhost" else arguments.host)
    except ValueError:
        raise CemapError(f"--host must be an IP address, such as 127.0.0.1, not {arguments.host}.") from None
    for flag, port in {"--port": arguments.port, "--metrics-port": arguments.metrics_port}.items():
        if port is not None and not 1 <= port <= 65535:
            raise CemapError(f"{flag} must be from 1 to 65535, not {port}.")
    keys = "bundles", "model", "preprocess", "token_file", "queue_length"
    settings = read_settings({key: vars(arguments)[key] for key in keys})
    token = settings.token()
    if (is_open := not host.is_loopback and not token) and not arguments.allow_unauthenticated:
        raise CemapError(
            f"Anyone who can reach {host} could use the service. Give a token with --token-file or {TOKEN}, "
            "or add --allow-unauthenticated to accept that."
        )
    settings = replace(settings, samples=not (is_open or arguments.no_samples))

    from cemap.serving.local import serving

    url = f"http://{host if host.version == 4 else f'[{host}]'}:{arguments.port}"
    header = " -H 'Authorization: Bearer TOKEN'" if token else ""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for a command in the background
    print("Starting Ray Serve...", file=sys.stderr)
    with suppress(KeyboardInterrupt), serving(settings, str(host), arguments.port, arguments.metrics_port) as names:
        print(f"Serving {', '.join(names)} at {url}; Ctrl-C stops it. Open that in a browser, or try:")
        print(f"  curl{header} --data-binary @INPUT {url}/v1/bundles/{quote(names[0])}/explain", flush=True)
        while True:
            signal.pause()
