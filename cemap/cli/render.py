"""Render a labelled data set of buildings to Parquet."""

import argparse
from pathlib import Path

from cemap.domains.buildings.settings import COMPLEXITIES, MAX_EXAMPLES, Buildings
from cemap.errors import CemapError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ontology", type=Path, metavar="FILE", help="decides the scenes; default: cemap's own")
    parser.add_argument("--complexity", type=int, choices=COMPLEXITIES, required=True)
    parser.add_argument("-n", type=int, required=True, help="the number of images")
    parser.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--image-size", type=int, default=Buildings.image_size, metavar="PX", help="default: %(default)s"
    )
    parser.add_argument(
        "--render-samples",
        type=int,
        default=Buildings.render_samples,
        metavar="N",
        help="per pixel; default: %(default)s",
    )
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")


def run(arguments: argparse.Namespace) -> None:
    if not 1 <= arguments.n <= MAX_EXAMPLES:
        raise CemapError(f"-n must be from 1 to {MAX_EXAMPLES:,}, not {arguments.n}.")
    try:
        Buildings(image_size=arguments.image_size, render_samples=arguments.render_samples)
    except ValueError as error:
        raise CemapError(f"--{str(error).replace('_', '-')}.") from None

    from cemap.cli.bars import Bars
    from cemap.domains.buildings.render import Camera
    from cemap.domains.buildings.standalone import render_dataset

    camera = Camera(arguments.image_size, arguments.render_samples)
    counts = render_dataset(
        arguments.ontology, arguments.complexity, arguments.n, camera, arguments.seed, arguments.out, Bars()
    )
    print(f"{arguments.out} holds {arguments.n:,} images: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()))
