"""The file that `cemap audit --pairs` takes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from cemap.errors import CemapError
from cemap.labels.files import csv_rows, read_bytes

HOW = "Each row needs an input and then its edit, by their files' names or by their row numbers from 0."


def read_pairs(path: Path, names: Sequence[str] | None, count: int) -> list[tuple[int, int]]:
    """`names` are the paths of the `count` inputs, if they are files. The first row may be a heading."""
    paths = [Path(name).parts for name in names or ()]
    endings = [("/".join(parts[start:]), row) for row, parts in enumerate(paths) for start in range(len(parts))]
    uses = Counter(ending for ending, _ in endings)
    rows = {str(row): row for row in range(count)} | {ending: row for ending, row in endings if uses[ending] == 1}
    lines = [(number, cells) for number, cells in csv_rows(path, read_bytes(path)) if any(cells)]
    if lines and not any(cell.isdigit() or cell in uses or PurePosixPath(cell).suffix for cell in lines[0][1]):
        lines.pop(0)
    if not lines:
        raise CemapError(f"{path} holds no pairs. {HOW}")
    pairs = []
    for number, cells in lines:
        if len(cells) != 2:
            raise CemapError(f"{path}, row {number} has {len(cells)} values. {HOW}")
        keys = [cell.replace("\\", "/").removeprefix("./").removesuffix(".0") for cell in cells]
        if unknown := [key for key in keys if key not in rows]:
            problem = "names several inputs" if unknown[0] in uses else f"is not one of the {count:,} inputs"
            raise CemapError(f"{path}, row {number}: {unknown[0][:60]!r} {problem}. {HOW}")
        pairs.append((rows[keys[0]], rows[keys[1]]))
    return pairs
