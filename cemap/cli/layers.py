"""List the layers of a model that mappers can read."""

import argparse
import json
import math
import re
from pathlib import Path
from typing import Any

from cemap.errors import CemapError

MOST_VALUES = 2**24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a function that returns it, as package.module:factory")
    parser.add_argument("input", type=Path, nargs="?", metavar="INPUT", help="a file to run, as for `cemap explain`")
    parser.add_argument("--text", help="or a text, with --preprocess")
    parser.add_argument("--shape", help="or the shape of one input, without the batch, such as 3,224,224")
    parser.add_argument("--preprocess", metavar="MODULE:NAME", help="a tokeniser, or other code that prepares inputs")
    parser.add_argument("--json", action="store_true", help="print a list of the layers as JSON")


def run(arguments: argparse.Namespace) -> None:
    given = [each for each in (arguments.input, arguments.text, arguments.shape) if each is not None]
    if len(given) > 1:
        raise CemapError(f"Give an input, --text or --shape, not {'both' if len(given) == 2 else 'all three'}.")
    shape = None if arguments.shape is None else _shape(arguments.shape)

    import numpy as np

    from cemap.fitting.listing import list_layers
    from cemap.inputs.rows import as_rows
    from cemap.inputs.sheets import is_sheet, read_frame
    from cemap.networks.factories import build_model

    example: Any = next(iter(given), None) if shape is None else np.random.default_rng(0).integers(2, size=shape)
    if arguments.input and is_sheet(example):
        example = next(iter(as_rows(read_frame(example))), None)
    layers = list_layers(build_model(arguments.model), example, arguments.preprocess)
    if arguments.json:
        print(json.dumps(layers))
        return
    rows = [["Layer", "Type", "Output" * (example is not None), ""], *map(_cells, layers)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    if example is None:
        print("\nGive an input, --text or --shape to see which of these run, and which are read by default.")


def _shape(text: str) -> tuple[int, ...]:
    sizes = re.split(r"\s*[,x× ]\s*", text.strip("()[], "))
    if len(sizes) > 8 or not all(re.fullmatch(r"[1-9][0-9]{0,8}", size) for size in sizes):
        raise CemapError(f"--shape takes the sizes of one input, such as 3,224,224, not {text!r}.")
    if math.prod(map(int, sizes)) > MOST_VALUES:
        raise CemapError(f"--shape may hold {MOST_VALUES:,} values. Give the shape of one input, without the batch.")
    return tuple(map(int, sizes))


def _cells(layer: dict[str, Any]) -> list[str]:
    notes = {
        "cannot be read": layer["readable"] is False,
        "read by default": layer["default"] == "output",
        "its input is read by default": layer["default"] == "input",
        f"runs {layer['calls']} times; the last is read": (layer["calls"] or 0) > 1,
    }
    shape = " × ".join(map(str, layer["shape"] or ()))
    return [layer["name"], layer["type"], shape, "; ".join(note for note, applies in notes.items() if applies)]
