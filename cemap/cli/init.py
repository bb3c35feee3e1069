"""Write a commented study file."""

import argparse
import shlex
from importlib.resources import files
from pathlib import Path

from cemap.errors import CemapError

# The package's files that each study needs beside it.
TEMPLATES: dict[str, tuple[str, ...]] = {
    "demo": ("ontologies/buildings.owl",),
    "study": ("ontologies/buildings.owl",),
    "paper": ("ontologies/buildings.owl",),
    "custom": (),
    "gym": ("templates/example-agent.zip",),
    "outpost": ("templates/outpost-agent.zip",),
    "tictactoe": ("ontologies/tictactoe.owl",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("template", choices=TEMPLATES, metavar="TEMPLATE", help="one of: %(choices)s")
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="default: this folder")


def run(arguments: argparse.Namespace) -> None:
    package = files("cemap")
    study = arguments.folder / f"{arguments.template}.toml"
    text = (package / "templates" / study.name).read_bytes()
    contents = {
        study: text if arguments.template == "gym" else text.replace(b"# ontology =", b"ontology ="),
        **{arguments.folder / Path(name).name: (package / name).read_bytes() for name in TEMPLATES[arguments.template]},
    }
    try:
        for path, content in contents.items():
            if path.exists() and path.read_bytes() != content:
                raise CemapError(f"{path} already exists. Move it away, or name another folder.")
        arguments.folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            path.write_bytes(content)
    except OSError as error:
        raise CemapError(f"Cannot write {error.filename}: {error.strerror}. Name another folder.") from None
    first = "Name your model, inputs, labels and ontology in it. Then" if arguments.template == "custom" else "Next"
    print(f"Wrote {' and '.join(map(str, contents))}. {first}:")
    print(f"  cemap run {shlex.quote(str(study))} --out runs/{arguments.template}")
