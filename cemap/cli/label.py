"""Label images or texts from phrases, with a pretrained model."""

import argparse
import io
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cemap.errors import CemapError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        type=Path,
        metavar="INPUTS",
        help="a folder, a .npy, .npz, CSV or Parquet file, or a .txt file of lines",
    )
    parser.add_argument(
        "concepts", type=Path, metavar="CONCEPTS.toml", help='lines such as Round = "a round sign"; or an ontology'
    )
    parser.add_argument("--out", type=Path, default=Path("labels.csv"), metavar="FILE", help="default: labels.csv")
    parser.add_argument(
        "--sheet",
        type=Path,
        metavar="FILE.xlsx",
        help="write the inputs most worth checking; once it has answers, read them",
    )
    parser.add_argument("--checked", type=Path, metavar="FILE", help="your own labels for some of the inputs")
    parser.add_argument("--subject", metavar="PHRASE", help='what every image shows, such as "a traffic sign"')
    parser.add_argument("--model", metavar="NAME", help="the labeller: a name on Hugging Face, or a folder")
    parser.add_argument("--column", metavar="NAME", help="the column or array that holds the inputs; default: text")
    parser.add_argument("--seed", type=int, default=0, help="for the sheet's random part")
    parser.add_argument("--json", action="store_true", help="print the counts, accuracy and warnings as JSON")


def run(arguments: argparse.Namespace) -> None:
    from cemap.api.label import label
    from cemap.storage import Location

    out, is_toml = arguments.out.expanduser(), arguments.concepts.suffix.lower() == ".toml"
    _require_replaceable(out)
    table = label(
        _inputs(arguments.inputs.expanduser(), arguments.column),
        arguments.concepts if is_toml else None,
        ontology=None if is_toml else arguments.concepts,
        **{name: getattr(arguments, name) for name in ("subject", "model", "sheet", "checked", "seed")},
    )
    Location.of(out).write_bytes(table.to_csv(index=False, float_format="%g").encode("utf-8", "replace"))
    findings = table.attrs["findings"]
    print(json.dumps(findings) if arguments.json else _summary(findings, out, arguments.sheet))


def _require_replaceable(out: Path) -> None:
    """Only labels that a model made may be overwritten."""
    from cemap.labels.reading import LABELLER
    from cemap.labels.table import read_table

    if out.suffix.lower() != ".csv":
        raise CemapError(f"The labels are written as CSV, so --out must end in .csv, unlike {out}.")
    if os.path.isfile(out) and out.stat().st_size:  # noqa: PTH113 (never raises)
        authors = [each for each in read_table(out, LABELLER.__eq__).columns if each.heading == LABELLER]
        if not authors or not all(cell == "user" or cell.startswith("model:") for cell in authors[0].cells):
            raise CemapError(f"{out} holds labels that cemap did not write. Give another --out, or delete it.")


def _inputs(path: Path, column: str | None) -> Any:
    from cemap.domains.custom.parquet import holds_arrays
    from cemap.domains.custom.sources import open_source
    from cemap.inputs.files import decoded_text
    from cemap.inputs.sheets import is_sheet, read_frame

    if not path.exists():
        raise CemapError(f"The inputs {path} do not exist.")
    if path.suffix.lower() == ".txt" and path.is_file():
        return [line.strip() for line in io.StringIO(decoded_text(path.read_bytes()).rstrip(), newline=None)]
    if is_sheet(path) and column is None and not (path.suffix.lower() == ".parquet" and holds_arrays(path, ())):
        names = list(read_frame(path, None).columns)
        column = next((name for name in names if name.lower() == "text"), None)
        if column is None and len(names) > 1:
            raise CemapError(f"{path} has no column called text. Name one with --column: {', '.join(names)}.")
    try:
        return open_source(path, path.parent, [column] if column else ()).rows
    except CemapError as error:
        raise CemapError(str(error).replace("data.columns", "--column")) from None


def _summary(findings: Mapping[str, Any], out: Path, sheet: Path | None) -> str:
    concepts = findings["concepts"]
    width = max(map(len, concepts))
    lines = [
        f"Wrote {out}: {findings['inputs']:,} inputs, model-labelled by {findings['labels_by'].partition(':')[2]}."
    ]
    for name, found in concepts.items():
        counts = [f"{count:,} {category}" for category, count in found["counts"].items()]
        accuracy = f"; {_accuracy(found['accuracy'])}" if found["accuracy"] else ""
        lines.append(f"  {name:{width}}  {', '.join(counts)}, {found['empty']:,} unsure{accuracy}")
    if findings["accuracy"]:
        lines.append(f"Over all the concepts, the labeller is {_accuracy(findings['accuracy'])}.")
        lines.append(f"Each concept's commonest answer would be right on {findings['accuracy']['baseline']:.0%}.")
    elif sheet:
        lines.append(f"Its accuracy is not known yet. Answer the questions in {sheet}, and run this again.")
    else:
        lines.append("Its accuracy is not known. Add --sheet check.xlsx to check a few of the labels.")
    return "\n".join(lines)


def _accuracy(accuracy: Mapping[str, Any]) -> str:
    low, high = accuracy["interval"]
    return f"right on {accuracy['share']:.0%} of {accuracy['of']} random checks (95% interval {low:.0%} to {high:.0%})"
