"""What every domain that renders its inputs does: writing the missing parts with a pool of Blender workers."""

import io
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from PIL import Image

from cemap.progress import Progress
from cemap.ray_runtime.actors import Part, PartedStage, Writer, rows_left, write_parts
from cemap.ray_runtime.cluster import Cluster
from cemap.rendering.blender import require_blender


def render_parts(
    stages: Sequence[PartedStage], writer: Callable[[int], Writer], cluster: Cluster, progress: Progress
) -> None:
    if not (total := rows_left(stages)):
        for parted in stages:
            parted.stage.finish(parted.record)
        progress.skipped("Render")
        return
    cluster.check_workers(require_blender)
    with progress.step("Render", total, "images") as advance:
        write_parts(stages, writer, cluster, advance, accelerated=False)


def pieces(table: pa.Table, rows: int) -> list[Part]:
    # `take` copies, where a slice would be sent to its actor with the whole table behind it.
    taken = map(table.take, np.split(np.arange(len(table)), range(rows, len(table), rows)))
    return [Part(len(piece), piece) for piece in taken]


def png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=3)
    return file.getvalue()
