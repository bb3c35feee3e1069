"""The `cemap` command. Each command's module imports its machinery inside `run`, so that `--help` is instant."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from cemap.errors import CemapError

COMMANDS = ("reason", "check")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="cemap")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"cemap.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except CemapError as error:
        print(f"cemap: {error}", file=sys.stderr)
        return 2
