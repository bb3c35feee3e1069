"""Write a run's figures and examples as one HTML file."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder, or its URL")


def run(arguments: argparse.Namespace) -> None:
    from cemap.storage import Location
    from cemap.study.report.page import write_report

    print(write_report(Location.of(arguments.folder)))
