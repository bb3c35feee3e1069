"""Run a study, or resume it."""

import argparse
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cemap.cli.explain import print_explanation
from cemap.errors import CemapError

if TYPE_CHECKING:
    from cemap.storage import Location

SHOWN = 2  # samples of each output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.toml", help="the study file; `cemap init` writes one")
    parser.add_argument("--out", metavar="DIR", help="the run folder, or a URL such as s3://BUCKET/FOLDER")
    parser.add_argument("--dry-run", action="store_true", help="only list the stages, with their time and disk")


def run(arguments: argparse.Namespace) -> None:
    if arguments.dry_run:
        from cemap.cli.forecast import print_forecast

        print_forecast(arguments.study)
        return
    if not arguments.out:
        raise CemapError("Name the run folder with --out DIR, or add --dry-run.")

    from cemap.cli.bars import Bars
    from cemap.study.folder import read_run
    from cemap.study.run import run_study

    folder = Path(arguments.out).expanduser()
    if "://" not in arguments.out and "working_dir_files" in folder.absolute().parts:
        folder = folder.absolute()
        print(
            f"Warning: {folder} is inside Ray's temporary copy of --working-dir, which Ray may delete. "
            "To keep the results, give --out as an absolute path.",
            file=sys.stderr,
        )
    place = run_study(arguments.study, arguments.out, Bars())
    bundles = read_run(place)["bundles"]
    print()
    for bundle in bundles:
        _print_figures(bundle)
    _print_samples(place, place if place.store else folder, bundles[0])


def _print_figures(bundle: Mapping[str, Any]) -> None:
    from cemap.explain.audit.result import shortcut_lines

    audit = bundle["audit"]
    accuracy = "unknown" if audit["main_accuracy"] is None else f"{audit['main_accuracy']:.1%}"
    print(
        f"{bundle['name']}, on {audit['examples']:,} held-out inputs: accuracy {accuracy}, "
        f"justified {audit['justified']:.1%}, justified by a true reason {audit['correct']:.1%}"
    )
    print(f"  The controls: {', '.join(f'{name} {value:.1%}' for name, value in audit['controls'].items())}")
    for line in (*shortcut_lines(audit), *bundle.get("section", {}).get("summary", ())):
        print(f"  {line}")
    for row in bundle.get("comparison", ()):
        figures = [f"{key} {row[key]:{style}}" for key, style in (("fidelity", ".1%"), ("reward", ".4g")) if key in row]
        print(f"  {row['method']}: {', '.join(figures)}")


def _print_samples(place: "Location", folder: "Path | Location", bundle: Mapping[str, Any]) -> None:
    """`folder` is the place as the user knows it."""
    from cemap.study.report.gallery import read_gallery
    from cemap.study.tracking.experiments import tracking_uri

    with place.fetched(["gallery"]) as copy:
        cards = read_gallery(copy, bundle)["examples"]
    by_output: dict[tuple[str, bool], list[dict[str, Any]]] = {}
    for card in cards:
        output = card["explanation"]["output"]
        by_output.setdefault((output["concept"], output["holds"]), []).append(card)
    for card in [card for alike in by_output.values() for card in alike[:SHOWN]][: 2 * SHOWN]:
        print()
        print_explanation(folder / "samples" / card["name"], card["explanation"], proof=False)
        if card["explanation"]["verdict"] == "justified" and (card["correct"] or card["false"]):
            print(f"  Checked against its labels: the reason is {'true' if card['correct'] else 'FALSE'}.")
    code = [word for key in ("model", "preprocess") if bundle.get(key) for word in (f"--{key}", bundle[key])]
    saved = [folder / "bundles" / bundle["name"], *code]
    sample = folder / "samples" / cards[0]["name"] if cards and not place.store else "INPUT"
    print(f"\nThe report is {folder / 'report.html'}. Try next:")
    print(f"  {_command('cemap', 'explain', *saved, sample)}")
    for command in ("audit", "serve", *bundle.get("section", {}).get("commands", ())):
        print(f"  {_command('cemap', command, *saved)}")
    uri = tracking_uri(place)
    if uri.startswith("sqlite"):
        print(f"  {_command('mlflow', 'ui', '--backend-store-uri', uri)}")


def _command(program: str, *arguments: object) -> str:
    """Names the program by its path where the environment that holds it is not active."""
    installed = Path(sys.executable).parent / program
    if installed.exists() and shutil.which(program) != str(installed):
        program = str(installed.relative_to(Path.cwd()) if installed.is_relative_to(Path.cwd()) else installed)
    return shlex.join([program, *map(str, arguments)])
