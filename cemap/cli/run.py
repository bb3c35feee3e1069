"""Run a study, or resume it."""

import argparse
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cemap.cli.explain import print_explanation

SHOWN = 2  # samples of each output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.toml", help="the study file; `cemap init` writes one")
    parser.add_argument("--out", required=True, metavar="DIR", help="the run folder")


def run(arguments: argparse.Namespace) -> None:
    from cemap.cli.bars import Bars
    from cemap.pipeline.folder import read_run
    from cemap.pipeline.run import run_study

    folder = Path(arguments.out).expanduser()
    if "working_dir_files" in folder.absolute().parts:
        folder = folder.absolute()
        print(
            f"Warning: {folder} is inside Ray's temporary copy of --working-dir, which Ray may delete. "
            "To keep the results, give --out as an absolute path.",
            file=sys.stderr,
        )
    run_study(arguments.study, arguments.out, Bars())
    bundles = read_run(folder)["bundles"]
    print()
    for bundle in bundles:
        _print_figures(bundle)
    _print_samples(folder, bundles[0])


def _print_figures(bundle: Mapping[str, Any]) -> None:
    audit = bundle["audit"]
    accuracy = "unknown" if audit["main_accuracy"] is None else f"{audit['main_accuracy']:.1%}"
    print(
        f"{bundle['name']}, on {audit['examples']:,} held-out images: accuracy {accuracy}, "
        f"justified {audit['justified']:.1%}, justified by a true reason {audit['correct']:.1%}"
    )


def _print_samples(folder: Path, bundle: Mapping[str, Any]) -> None:
    from cemap.pipeline.samples import explain_samples
    from cemap.pipeline.tracking import tracking_uri

    examples = explain_samples(folder, bundle["name"], bundle["complexity"])
    shown = [e for holds in (True, False) for e in [e for e in examples if e.explanation.output.holds == holds][:SHOWN]]
    for example in shown:
        print()
        print_explanation(example.path, example.explanation, proof=False)
        if example.explanation.verdict == "justified":
            print(f"  Checked against the scene: the reason is {'true' if example.reason_true else 'FALSE'}.")
    saved, image = folder / "bundles" / bundle["name"], shown[0].path if shown else "IMAGE"
    print(f"\nThe report is {folder / 'report.html'}. Try next:")
    print(f"  {_command('cemap', 'explain', saved, image)}")
    print(f"  {_command('cemap', 'serve', saved)}")
    uri = tracking_uri(folder)
    if uri.startswith("sqlite"):
        print(f"  {_command('mlflow', 'ui', '--backend-store-uri', uri)}")


def _command(program: str, *arguments: object) -> str:
    """Names the program by its path where the environment that holds it is not active."""
    installed = Path(sys.executable).parent / program
    if installed.exists() and shutil.which(program) != str(installed):
        program = str(installed.relative_to(Path.cwd()) if installed.is_relative_to(Path.cwd()) else installed)
    return shlex.join([program, *map(str, arguments)])
