"""Write a run's figures and examples as one HTML file."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run folder")


def run(arguments: argparse.Namespace) -> None:
    from cemap.pipeline.report import write_report

    print(write_report(arguments.folder))
