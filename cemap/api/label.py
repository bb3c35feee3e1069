"""`cemap.label`: concept labels from phrases, by a pretrained model."""

import os
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from cemap.api.fit import checked_seed
from cemap.errors import CemapError
from cemap.inputs.rows import Rows, as_rows
from cemap.labelling.checks import findings, warn_of_doubts
from cemap.labelling.columns import EMPTY
from cemap.labelling.contents import contents, holds_texts
from cemap.labelling.correcting import corrected, has_same_scores, require_same_inputs, with_sheet
from cemap.labelling.plan import Labeller, make_plan
from cemap.labelling.sheet import Sheet, read_sheet, require_room, write_sheet


def label(
    inputs: Any,
    concepts: Any = None,
    *,
    subject: str | None = None,
    model: str | os.PathLike[str] | None = None,
    ontology: Any = None,
    sheet: str | os.PathLike[str] | None = None,
    checked: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A table that `fit` takes: for each input and concept 1, 0 or a category, or nothing where the labeller is unsure.

    Its `attrs["findings"]` holds the counts, the warnings, and the accuracy that the checked labels show.

    inputs: texts, or images in any form that `fit` takes, before their preprocessing
    concepts: each concept's phrase, list or dictionary of exclusive phrases, or folder of example images; or the path
        of a TOML file of them. With an ontology also a list of names, or None for all of its basic concepts
    subject: what every image shows, such as "a traffic sign". Each phrase is scored against it
    model: a vision-language model for images, or an entailment model for texts: a name on Hugging Face, or a folder
    ontology: its classes' labels supply the phrases that are not given
    sheet: an .xlsx file to write, with the inputs most worth checking. Once it has answers, it is read instead
    checked: your own labels for some of the inputs, as a table or an earlier sheet
    """
    seed, rows = checked_seed(seed), as_rows(inputs)
    plan = make_plan(concepts, holds_texts(rows), subject=subject, model=model, ontology=ontology, checked=checked)
    decoded, path = contents(rows, plan.of_texts), None if sheet is None else Path(sheet).expanduser()
    if path:
        require_room(path, plan, len(rows))
    answered = _answered_sheet(path, decoded) if path and path.exists() else None
    labeller = plan.labeller()
    labelling = corrected(plan.labelling(labeller, _read_all(labeller, decoded), rows.names), plan.checked, decoded)
    if answered:
        labelling = with_sheet(labelling, answered, decoded)
        if not has_same_scores(answered, labelling):
            warnings.warn(
                f"{path} holds your answers, so it is left as it is, with the scores of other phrases or another "
                "model. Fit on the new table, and not on the sheet.",
                stacklevel=2,
            )
    elif path:
        write_sheet(path, labelling, plan, decoded, seed)
    warn_of_doubts(labelling)
    table = labelling.table()
    table.attrs["findings"] = findings(labelling)
    return table


def _answered_sheet(path: Path, inputs: Rows) -> Sheet | None:
    if (sheet := read_sheet(path)) is None:
        raise CemapError(f"{path} exists, and is not a sheet that cemap wrote. Give the sheet another name.")
    if all((column.answers == EMPTY).all() for column in sheet.labelling.columns):
        return None
    require_same_inputs(sheet, inputs, path)
    return sheet


def _read_all(labeller: Labeller, inputs: Rows) -> np.ndarray:
    vectors, pause = [], 0.2 if sys.stderr.isatty() else 15  # a log keeps every redrawing
    with tqdm(desc="Label", total=len(inputs), unit=" inputs", delay=1, mininterval=pause) as bar:
        for start in range(0, len(inputs), labeller.inputs_at_once):
            vectors.append(labeller.read(list(inputs[start : start + labeller.inputs_at_once])))
            bar.update(len(vectors[-1]))
    return np.concatenate(vectors)
