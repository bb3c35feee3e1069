"""Brings a user's checked labels, from a sheet or an ordinary table, to freshly scored inputs."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.labelling.answers import with_table
from cemap.labelling.columns import EMPTY, Column, Labelling
from cemap.labelling.contents import Content, fingerprint
from cemap.labelling.sheet import Sheet, read_sheet


def corrected(labelling: Labelling, checked: Any, inputs: Sequence[Content]) -> Labelling:
    if checked is None:
        return labelling
    sheet = read_sheet(checked)
    return with_table(labelling, checked) if sheet is None else with_sheet(labelling, sheet, inputs)


def require_same_inputs(sheet: Sheet, inputs: Sequence[Content], path: Any) -> None:
    is_same = len(sheet.labelling.columns[0].answers) == len(inputs)
    if not is_same or any(fingerprint(inputs[row]) != known for row, known in sheet.fingerprints.items()):
        raise CemapError(f"{path} was written for other inputs, or for these in another order. Name another sheet.")


def with_sheet(labelling: Labelling, sheet: Sheet, inputs: Sequence[Content]) -> Labelling:
    """A concept keeps its answers when its phrase is reworded."""
    require_same_inputs(sheet, inputs, "The sheet")
    earlier, names = {column.name: column for column in sheet.labelling.columns}, [c.name for c in labelling.columns]
    if unused := [name for name, column in earlier.items() if name not in names and (column.answers != EMPTY).any()]:
        warnings.warn(f"The sheet's answers for {unused[0]!r} are not used: no concept has that name.", stacklevel=2)
    return replace(labelling, columns=[_carried(column, earlier.get(column.name)) for column in labelling.columns])


def has_same_scores(sheet: Sheet, labelling: Labelling) -> bool:
    earlier, now = sheet.labelling.columns, labelling.columns
    return [(each.name, each.categories) for each in earlier] == [(each.name, each.categories) for each in now] and all(
        np.allclose(old.logits, new.logits, atol=0.05) for old, new in zip(earlier, now, strict=True)
    )


def _carried(column: Column, earlier: Column | None) -> Column:
    if earlier is None:
        return column
    given = (earlier.categories[answer] for answer in np.unique(earlier.answers) if answer != EMPTY)
    if lost := [name for name in given if name not in column.categories]:
        raise CemapError(f"The sheet answers {lost[0]!r} for {column.name!r}, which no longer has that category.")
    positions = [column.categories.index(name) if name in column.categories else EMPTY for name in earlier.categories]
    answered = column.answered(np.array([*positions, EMPTY])[earlier.answers])
    return replace(answered, at_random=column.at_random | earlier.at_random)
