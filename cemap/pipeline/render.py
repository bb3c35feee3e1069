"""The render stage: drawn scenes become a Parquet data set of labelled images."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray
from PIL import Image

from cemap.domains.buildings.blender import Renderer, require_blender
from cemap.domains.buildings.sampling import COLUMNS
from cemap.domains.buildings.scenes import SCENES_VERSION, describe
from cemap.errors import CemapError
from cemap.pipeline.actors import PartedStage, write_parts
from cemap.pipeline.cluster import Cluster
from cemap.pipeline.progress import Progress
from cemap.pipeline.stages import Stage, key_of

ROWS_PER_PART = 64


@dataclass(frozen=True)
class Dataset:
    stage: Stage
    scenes: pa.Table  # every column but the images and their descriptions


@dataclass(frozen=True)
class Camera:
    image_size: int
    render_samples: int

    def key(self, scenes: pa.Table) -> str:
        """Of the scenes and labels, not of the ontology: an edit that changes neither renders nothing again."""
        return key_of(SCENES_VERSION, self, scenes.to_pydict())


class SceneWriter:
    def __init__(self, camera: Camera) -> None:
        self.renderer = Renderer(camera.image_size, camera.render_samples)

    def __call__(self, part: tuple[Path, pa.Table]) -> int:
        path, table = part
        scenes = [describe(row["features"], row["complexity"], row["seed"]) for row in table.to_pylist()]
        table = table.append_column("scene", pa.array(scene.to_json() for scene in scenes))
        table = table.append_column("input", pa.array(_png(image) for image in self.renderer.render(scenes)))
        pq.write_table(table, path)
        return len(table)


def render(datasets: Sequence[Dataset], camera: Camera, cluster: Cluster, progress: Progress) -> None:
    """Renders the unfinished data sets."""
    pending = [dataset for dataset in datasets if not dataset.stage.done]
    if not pending:
        progress.skipped("Render")
        return
    _require_blender_on(cluster)
    stages = [_parted(dataset, camera) for dataset in pending]
    with progress.step("Render", sum(len(dataset.scenes) for dataset in pending), "images") as advance:
        share = cluster.share(sum(len(stage.parts) for stage in stages), accelerated=False)
        write_parts(stages, partial(SceneWriter, camera), share, advance)


def _parted(dataset: Dataset, camera: Camera) -> PartedStage:
    dataset.stage.folder.mkdir(parents=True, exist_ok=True)
    rows = np.arange(len(dataset.scenes))
    # `take` copies, where a slice would be sent to its actor with the whole table behind it.
    pieces = [dataset.scenes.take(rows[start : start + ROWS_PER_PART]) for start in rows[::ROWS_PER_PART]]
    record = {
        "domain": "buildings",
        "examples": len(dataset.scenes),
        "concepts": [name for name in dataset.scenes.column_names if name not in COLUMNS],
        "scenes_version": SCENES_VERSION,
        **vars(camera),
    }
    return PartedStage(dataset.stage, [(dataset.stage.part(n), piece) for n, piece in enumerate(pieces)], record)


def _require_blender_on(cluster: Cluster) -> None:
    if not cluster.is_shared:
        require_blender()
        return
    cluster.connect()
    try:
        ray.get(ray.remote(require_blender).remote())
    except ray.exceptions.RayTaskError as error:
        raise CemapError(f"On the cluster's workers: {error.cause}") from None


def _png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=3)
    return file.getvalue()
