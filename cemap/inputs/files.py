"""The files that hold one input each, within a limit of size."""

import codecs
import io
import json
import os
import zipfile
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cemap.errors import CemapError

T = TypeVar("T")

MAX_BYTES = 20 * 2**20
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif", ".tif", ".tiff")
VALUE_SUFFIXES = (".npy", ".npz", ".json")
NPY, NPZ = b"\x93NUMPY", b"PK\x03\x04"


class TooLargeError(CemapError):
    """The input is past a limit of size."""


def is_path(x: Any) -> bool:
    """Whether a value names a file, where nothing else says if a string is a path or a text."""
    if not isinstance(x, str):
        return isinstance(x, PathLike)
    return x.lower().endswith(IMAGE_SUFFIXES + VALUE_SUFFIXES) or os.path.isfile(x)  # noqa: PTH113 (never raises)


def from_file(file: str | PathLike[str] | bytes, decode: Callable[[bytes], T], wanted: str) -> T:
    """What `decode` makes of a file, given by its path or its content. An error names the path."""
    if isinstance(file, bytes):
        if len(file) > MAX_BYTES:
            raise TooLargeError(f"The file is larger than the limit of {MAX_BYTES // 2**20} MiB.")
        return decode(file)
    try:
        with Path(file).open("rb") as opened:
            content = opened.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise CemapError(f"Cannot read {os.fspath(file)[:200]}: {cause}. Give the path of {wanted}.") from None
    try:
        return from_file(content, decode, wanted)
    except CemapError as error:
        raise type(error)(f"{file}: {error}") from None


def from_values(x: Any, check: Callable[[Any], T]) -> T:
    """What `check` makes of values, which may be in a file."""
    if isinstance(x, str | PathLike | bytes):
        return from_file(x, lambda content: check(_decoded_values(content)), "a .npy, .npz or .json file")
    return check(x)


def decoded_text(content: bytes) -> str:
    """Without the line ending that editors put last."""
    try:
        text = content.decode("utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise CemapError("This is not text in UTF-8. Save it in that encoding.")
    return text.removesuffix("\r\n") if text.endswith("\r\n") else text.removesuffix("\n")


def encoded_text(text: str) -> bytes:
    return (text + ("\r\n" if text.endswith("\r") else "\n")).encode("utf-8-sig" if text[:1] == "\ufeff" else "utf-8")


def encoded_values(values: Any) -> tuple[bytes, str]:
    """A file's content and suffix. Not by np.savez, which would take a field called `file` for its own argument."""
    file = io.BytesIO()
    if not isinstance(values, Mapping):
        np.save(file, values, allow_pickle=False)
        return file.getvalue(), ".npy"
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in values.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), encoded_values(array)[0])
    return file.getvalue(), ".npz"


def _decoded_values(content: bytes) -> Any:
    try:
        if content.startswith(NPY):
            return np.load(io.BytesIO(content), allow_pickle=False)
        if content.startswith(NPZ):
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                    raise TooLargeError(f"The arrays are larger than the limit of {MAX_BYTES // 2**20} MiB.")
                return dict(archive)
        values = json.loads(content)
    except (ValueError, RecursionError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise CemapError(f"This is not a .npy, .npz or JSON file of numbers: {error}") from None
    return values["input"] if isinstance(values, dict) and values.keys() == {"input"} else values
