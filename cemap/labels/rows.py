"""Which row of a table belongs to which input."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile

from cemap.errors import CemapError
from cemap.labels.table import Column, Table

NO_ROW = -1

Parts = tuple[str, ...]


def by_position(table: Table, count: int | None) -> list[int]:
    """A blank row in a file is either an unlabelled input or a gap. The number of inputs tells which."""
    rows = range(len(table.numbers))
    filled = [row for row in rows if any(column.cells[row] for column in table.columns)]
    if count is None or count == len(filled):
        return filled if table.is_file else list(rows)
    if count == len(rows) or (table.is_file and filled and filled[-1] < count < len(rows)):
        return list(rows[:count])
    raise CemapError(
        f"{table.origin}: there are {len(filled if table.is_file else rows):,} rows for {count:,} inputs. Inputs that "
        "are not files are matched by position, so give each a row, with empty values where it has no labels."
    )


def by_name(table: Table, candidates: Sequence[Column], names: Sequence[str]) -> tuple[Column, list[int]]:
    """The candidate column that names the most inputs, and each input's row."""
    paths = list(map(_parts, names))
    for moved in (False, True):
        found = [(column, _matches(_written(column, moved), paths)) for column in candidates]
        column, matches = max(found, key=lambda pair: sum(map(bool, pair[1])))
        if any(matches):
            break
    else:
        raise CemapError(
            f"{table.origin}: no row names any of the inputs. The column {column.heading!r} holds names such as "
            f"{_first(column)!r}, and the inputs have names such as {names[0]!r}. Write each input's file name there."
        )
    if moved:
        warnings.warn(
            f"{table.origin}: the rows name another folder than the inputs' ({_first(column)!r} and {names[0]!r}), "
            "so that folder was left out of the match.",
            stacklevel=2,
        )
    _require_one_each(table, column, matches, paths, names)
    used = {row for rows in matches for row in rows}
    if spare := [cell for row, cell in enumerate(column.cells) if row not in used and _is_labelled(table, column, row)]:
        warnings.warn(
            f"{table.origin}: {len(spare):,} of the rows name no input and are left out, such as {spare[0]!r}.",
            stacklevel=2,
        )
    return column, [rows[0] if rows else NO_ROW for rows in matches]


def _parts(name: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", unicodedata.normalize("NFC", name)) if part not in ("", ".", ".."))


def _written(column: Column, moved: bool) -> list[Parts]:
    """With `moved`, leaves out the folder that all rows share."""
    written = list(map(_parts, column.cells))
    levels = zip(*(parts[:-1] for parts in written if parts), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels))) if moved else 0
    return [parts[shared:] for parts in written]


def _matches(written: Sequence[Parts], paths: Sequence[Parts]) -> list[list[int]]:
    """The rows for each path. A looser spelling counts only among the rows and paths that are still unmatched."""
    spellings: list[tuple[Callable[[Parts], Parts], Callable[[Parts], Parts]]] = [
        (tuple, tuple),
        (_folded, _folded),
        (_folded, _stem),
        (_unpadded, lambda parts: _unpadded(_stem(parts))),  # a spreadsheet turns 0042 into 42
    ]
    matches: list[list[int]] = [[] for _ in paths]
    for of_row, of_path in spellings:
        used = {row for rows in matches for row in rows}
        whole: dict[Parts, list[int]] = defaultdict(list)
        ending: dict[Parts, list[int]] = defaultdict(list)
        for row, parts in enumerate(written):
            if parts and row not in used:
                whole[spelled := of_row(parts)].append(row)
                for start in range(1, len(spelled)):
                    ending[spelled[start:]].append(row)
        for index, path in enumerate(paths if whole else ()):
            if path and not matches[index]:
                path = of_path(path)
                endings = (path[start:] for start in range(len(path)))
                matches[index] = next((whole[end] for end in endings if end in whole), ending.get(path, []))
    return matches


def _folded(parts: Parts) -> Parts:
    return tuple(unicodedata.normalize("NFKC", part).casefold() for part in parts)


def _stem(parts: Parts) -> Parts:
    return _folded((*parts[:-1], parts[-1].rpartition(".")[0] or parts[-1]))


def _unpadded(parts: Parts) -> Parts:
    return (*parts[:-1], re.sub(r"^0*([0-9]+)(\.0)?$", r"\1", parts[-1]))


def _require_one_each(
    table: Table, key: Column, matches: Sequence[Sequence[int]], paths: Sequence[Parts], names: Sequence[str]
) -> None:
    owners: dict[int, int] = {}
    for index, rows in enumerate(matches):
        for row in rows:
            if paths[owner := owners.setdefault(row, index)] != paths[index]:
                raise CemapError(
                    f"{table.place(row)}: {key.cells[row]!r} may be {names[owner]} or {names[index]}. "
                    "Write enough of each file's path to tell them apart."
                )
            if row != rows[0] and any(
                column.cells[row] != column.cells[rows[0]]
                for column in table.columns
                if column.heading and column is not key
            ):
                raise CemapError(
                    f"{table.place(rows[0])} and row {table.numbers[row]} both name {names[index]}, with different "
                    "values. Keep one of them."
                )


def _is_labelled(table: Table, key: Column, row: int) -> bool:
    return any(column.cells[row] for column in table.columns if column is not key)


def _first(column: Column) -> str:
    return next(filter(None, column.cells), "")
