"""The `cemap` command. Each command's module imports its machinery inside `run`, so that `--help` is instant."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from cemap import __version__
from cemap.errors import CemapError

COMMANDS = (
    "init",
    "label",
    "run",
    "render",
    "explain",
    "audit",
    "layers",
    "serve",
    "play",
    "report",
    "ontology",
    "reason",
    "check",
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="cemap", description="Explain a network in the words of an OWL ontology.")
    parser.add_argument("--version", action="version", version=f"cemap {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"cemap.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        return arguments.run(arguments) or 0
    except CemapError as error:
        print(f"cemap: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("cemap: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:  # such as a full disk, or a folder that may not be written
        print(f"cemap: {error}", file=sys.stderr)
        return 2
