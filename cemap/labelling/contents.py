"""Inputs as a labeller takes them: texts, or upright images in colour."""

from os import PathLike
from pathlib import Path
from typing import Any

from PIL import Image

from cemap.errors import CemapError
from cemap.inputs.files import is_path
from cemap.inputs.images import in_colour, opened
from cemap.inputs.kinds.text import text_of
from cemap.inputs.rows import Rows, as_rows
from cemap.labelling.cache import digest

Content = str | Image.Image


def holds_texts(rows: Rows) -> bool:
    if not len(rows):
        raise CemapError("There are no inputs to label.")
    if isinstance(first := rows[0], str | PathLike) and Path(first).suffix.lower() == ".txt" and is_path(first):
        return True
    if hasattr(first, "names") and len(first.names) == 1:  # a table of one column
        first = first.values[0]
    return isinstance(first, str) and not is_path(first)


def content_of(value: Any, is_text: bool) -> Content:
    return text_of(value) if is_text else opened(value, in_colour)


def contents(rows: Rows, are_texts: bool) -> Rows:
    """Each is decoded when it is asked for. An error names its row."""

    def read(row: int) -> Content:
        value, name = rows[row], rows.name(row)
        is_file = rows.names and isinstance(value, str) and value == name and is_path(value)
        try:
            return content_of(Path(value) if is_file else value, are_texts)
        except CemapError as error:
            raise CemapError(str(error) if name in str(error) else f"{name}: {error}") from None

    return Rows(read, range(len(rows)), rows.names)


def examples_in(folder: Path) -> Rows:
    if len(rows := as_rows(folder)) < 2 or holds_texts(rows):
        raise CemapError(f"A folder of examples needs at least two images, unlike {folder}. About ten work well.")
    return contents(rows, False)


def key_of_image(image: Image.Image) -> bytes:
    return digest("image", str(image.size), image.tobytes())


def fingerprint(content: Content) -> str:
    """It begins with a letter, so that no spreadsheet takes it for a number."""
    return "x" + (digest(content) if isinstance(content, str) else key_of_image(content)).hex()[:12]
