"""The workbook in which a user checks labels.

Its first sheet asks the questions, without showing the labeller's answers. Its second holds every score, so that the
file alone gives the corrected labels.
"""

import io
import os
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cemap.errors import CemapError
from cemap.labelling.answers import answer_of
from cemap.labelling.checks import warn_of_doubts, worth_checking
from cemap.labelling.columns import EMPTY, Column, Labelling
from cemap.labelling.contents import Content, fingerprint
from cemap.labelling.plan import Plan
from cemap.labels import files
from cemap.labels.headings import plain
from cemap.storage import Location

FORMAT, VERSION = "cemap-checks", "1"
ROW, CONCEPT, ANSWER = "Row", "Concept", "Your answer"
HEADINGS = {ROW: 8, CONCEPT: 20, "Input": 60, "Does this describe it?": 45, ANSWER: 18, "File": 40}  # with widths
MAX_CELLS = 5_000_000
PICTURE = 160  # pixels
_KEYS = 3  # the row, its file and its fingerprint come before the scores


@dataclass(frozen=True)
class Sheet:
    labelling: Labelling  # with the user's answers
    fingerprints: Mapping[int, str]  # of the inputs that it shows, by row


def labels_from_sheet(labels: Any) -> Any:
    """The corrected table, if `labels` is the path of a sheet. Any other labels are returned as they are."""
    if (sheet := read_sheet(labels)) is None:
        return labels
    warn_of_doubts(sheet.labelling)
    return sheet.labelling.table()


def require_room(path: Path, plan: Plan, count: int) -> None:
    if path.suffix.lower() != ".xlsx":
        raise CemapError(f"The sheet is a workbook with pictures, so its name must end in .xlsx, unlike {path}.")
    width = _KEYS + sum(2 + len(question.categories) for question in plan.questions)
    if count * width > MAX_CELLS:
        raise CemapError(f"With these concepts a sheet holds at most {MAX_CELLS // width:,} inputs. Label fewer.")


def write_sheet(path: Path, labelling: Labelling, plan: Plan, inputs: Sequence[Content], seed: int) -> None:
    import openpyxl

    workbook = openpyxl.Workbook()
    columns, asked = zip(*(worth_checking(column, seed) for column in labelling.columns), strict=True)
    _write_questions(workbook.worksheets[0], labelling, plan, asked, inputs)
    fingerprints = {row: fingerprint(inputs[row]) for rows in asked for row in rows}
    _write_scores(workbook.create_sheet("Scores"), replace(labelling, columns=columns), fingerprints)
    try:
        with Location.of(path).drafted() as draft:
            workbook.save(draft)
    except OSError as error:
        raise CemapError(f"Cannot write the sheet {path}: {error.strerror}.") from None


def read_sheet(source: Any) -> Sheet | None:
    """None for anything but the path of a sheet."""
    if not isinstance(source, str | os.PathLike):
        return None
    content = files.read_bytes(path := Path(source).expanduser())
    sheets = files.workbook_sheets(path, content) if zipfile.is_zipfile(io.BytesIO(content)) else [_opening(content)]
    scores = next((rows for rows in sheets if rows and rows[0][1][:1] == [FORMAT]), None)
    needed = {plain(ROW), plain(CONCEPT), plain(ANSWER)}
    headed = ((rows, n) for rows in sheets for n, row in enumerate(rows[:30]) if needed <= {*map(plain, row[1])})
    questions = next((rows[n:] for rows, n in headed), None)
    if scores is None and questions is None:
        return None
    if scores is None or questions is None or not content.startswith(b"PK"):
        lacking = f"its columns {ROW}, {CONCEPT} and {ANSWER}" if questions is None else "its scores"
        raise CemapError(f"{path} has lost {lacking}. Keep both sheets and their headings, and save it as .xlsx.")
    if scores[0][1][1:2] != [VERSION]:
        raise CemapError(f"{path} was written by a newer cemap. Upgrade cemap to read it.")
    try:
        sheet = _read_scores([cells for _, cells in scores if cells])
    except (ValueError, IndexError):
        raise CemapError(f"The sheet Scores in {path} has been changed. Undo that, or write a new sheet.") from None
    return replace(sheet, labelling=_with_answers(path, sheet.labelling, questions))


def _opening(content: bytes) -> files.Rows:
    """The first row of what may be a sheet that was saved as CSV."""
    with suppress(CemapError):
        return files.csv_rows(Path(), content[:1_000].partition(b"\n")[0])
    return []


def _write_questions(
    page: Any, labelling: Labelling, plan: Plan, asked: Sequence[Sequence[int]], inputs: Sequence[Content]
) -> None:
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    page.title, page.freeze_panes = "Check", "A2"
    _append(page, list(HEADINGS)[: None if labelling.files else -1])
    for cell in page[1]:
        cell.font, page.column_dimensions[cell.column_letter].width = Font(bold=True), HEADINGS[cell.value]
    for question, rows in zip(plan.questions, asked, strict=True):
        choices = ",".join(question.categories)
        menu = DataValidation(type="list", formula1=f'"{choices}"', allow_blank=True)
        for row in rows:
            shown = inputs[row]
            text = shown[:5_000] if isinstance(shown, str) else None
            file = labelling.files[row] if labelling.files else None
            _append(page, [row, question.column, text, question.wording, None, file])
            line = page.max_row
            for cell in page[line]:
                cell.alignment = Alignment(vertical="center", horizontal="left", wrap_text=True)
            page.cell(line, 5).fill = PatternFill("solid", fgColor="FFF6D5")
            menu.add(page.cell(line, 5))
            if isinstance(shown, Image.Image):
                _add_picture(page, line, shown)
        if rows and len(choices) <= 255 and choices.count(",") < len(question.categories) and '"' not in choices:
            page.add_data_validation(menu)  # Excel's menus hold nothing else
    if not plan.of_texts:
        page.column_dimensions["C"].width = PICTURE / 7 + 2


def _add_picture(page: Any, line: int, image: Image.Image) -> None:
    """Anchored within its cell, so that it moves with its row when the rows are sorted."""
    from openpyxl.drawing.image import Image as Picture
    from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, TwoCellAnchor
    from openpyxl.utils.units import pixels_to_EMU, pixels_to_points

    file, scale = io.BytesIO(), PICTURE / max(image.size)
    width, height = (max(1, round(side * scale)) for side in image.size)
    image.resize((2 * width, 2 * height), Image.Resampling.BICUBIC).save(file, "JPEG", quality=90)
    picture = Picture(file)
    corners = (AnchorMarker(2, pixels_to_EMU(x), line - 1, pixels_to_EMU(y)) for x, y in ((2, 2), (width, height)))
    picture.anchor = TwoCellAnchor("twoCell", *corners)
    page.add_image(picture)
    page.row_dimensions[line].height = pixels_to_points(max(height, 40) + 6)


def _write_scores(page: Any, labelling: Labelling, fingerprints: Mapping[int, str]) -> None:
    columns = labelling.columns
    parts = [(column.name, part) for column in columns for part in ("known", "at random", *column.categories)]
    _append(page, [FORMAT, VERSION, labelling.model, len(columns[0].answers)])
    _append(page, ["row", "file", "fingerprint", *(name for name, _ in parts)])
    _append(page, [*[None] * _KEYS, *(part for _, part in parts)])
    numbers = np.column_stack([part for each in columns for part in (each.answers, each.at_random, each.logits)])
    for row, cells in enumerate(numbers.tolist()):
        _append(page, [row, labelling.files[row] if labelling.files else None, fingerprints.get(row), *cells])
    page.protection.sheet = True  # against slips; there is no password


def _append(page: Any, values: Sequence[Any]) -> None:
    """A text stays text, even if it begins with an equals sign."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell

    def text_cell(text: str) -> Any:
        cell = Cell(page, value=ILLEGAL_CHARACTERS_RE.sub(" ", text).replace("\ufffe", " ").replace("\uffff", " "))
        cell.data_type = "s"
        return cell

    page.append([text_cell(value) if isinstance(value, str) else value for value in values])


def _read_scores(rows: Sequence[Sequence[str]]) -> Sheet:
    (_, _, model, count), names, parts, *body = rows
    body.sort(key=lambda cells: int(cells[0]))
    numbers = np.array([cells[_KEYS:] for cells in body], float)
    is_whole = [int(cells[0]) for cells in body] == list(range(int(count)))
    if not (is_whole and numbers.shape[1] == len(names) - _KEYS == len(parts) - _KEYS and np.isfinite(numbers).all()):
        raise ValueError
    columns = []
    for name, positions in groupby(range(numbers.shape[1]), lambda position: names[_KEYS + position]):
        known, at_random, *logits = positions
        categories = tuple(parts[_KEYS + position] for position in logits)
        if len(categories) < 2 or not np.isin(numbers[:, known], range(EMPTY, len(categories))).all():
            raise ValueError
        answers = numbers[:, known].astype(int)
        columns.append(Column(name, categories, numbers[:, logits], answers, numbers[:, at_random] == 1))
    labelling = Labelling(model, columns, [cells[1] for cells in body] if body[0][1] else None)
    return Sheet(labelling, {row: cells[2] for row, cells in enumerate(body) if cells[2]})


def _with_answers(path: Path, labelling: Labelling, questions: files.Rows) -> Labelling:
    columns = {plain(column.name): column for column in labelling.columns}
    answers = {name: np.full(len(column.answers), EMPTY) for name, column in columns.items()}
    for number, cells in questions[1:]:
        named, where = dict(zip(map(plain, questions[0][1]), cells, strict=False)), f"{path}, row {number}"
        row, name, said = (named.get(plain(heading), "") for heading in (ROW, CONCEPT, ANSWER))
        if not said:
            continue
        name, row = plain(name), row.removesuffix(".0")
        if name not in columns or not row.isdecimal() or int(row) >= len(answers[name]):
            raise CemapError(f"{where}: its {ROW} and {CONCEPT} name no label. Restore them, or clear its answer.")
        answer = answer_of(said, columns[name], where)
        if EMPTY != answers[name][int(row)] != answer:
            raise CemapError(f"{where}: an earlier row answers the same question otherwise. Keep one of them.")
        answers[name][int(row)] = answer
    return replace(labelling, columns=[column.answered(answers[name]) for name, column in columns.items()])
