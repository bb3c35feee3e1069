"""Write a run's figures and examples as one HTML file."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder, or its URL")


def run(arguments: argparse.Namespace) -> None:
    from cemap.pipeline.report import write_report
    from cemap.storage import Location

    print(write_report(Location.of(arguments.folder)))
