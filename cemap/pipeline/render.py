"""The render stage: drawn scenes become a Parquet data set of labelled images."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import ray
from PIL import Image

from cemap.domains.buildings.blender import Renderer, require_blender
from cemap.domains.buildings.sampling import COLUMNS
from cemap.domains.buildings.scenes import SCENES_VERSION, Scene, describe
from cemap.errors import CemapError
from cemap.pipeline.actors import PartedStage, Writer, write_parts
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

    def images_key(self, scenes: pa.Table) -> str:
        return key_of(
            SCENES_VERSION, self, scenes.select([name for name in scenes.column_names if name in COLUMNS]).to_pydict()
        )

    def key(self, scenes: pa.Table) -> str:
        """Of the images and labels, not of the ontology: an edit that changes neither redoes nothing."""
        return key_of(self.images_key(scenes), _label_keys(scenes))


class SceneWriter:
    def __init__(self, camera: Camera) -> None:
        self.renderer = Renderer(camera.image_size, camera.render_samples)

    def __call__(self, part: tuple[Path, pa.Table]) -> int:
        path, table = part
        scenes = list(map(_scene, table.to_pylist()))
        table = table.append_column("scene", pa.array(scene.to_json() for scene in scenes))
        table = table.append_column("input", pa.array(_png(image) for image in self.renderer.render(scenes)))
        pq.write_table(table, path)
        return len(table)


def render(datasets: Sequence[Dataset], camera: Camera, cluster: Cluster, progress: Progress) -> None:
    """Renders the parts that the data sets still lack."""
    stages = [_parted(dataset, camera) for dataset in datasets if not dataset.stage.done]
    render_parts(stages, partial(SceneWriter, camera), cluster, progress)


def render_parts(
    stages: Sequence[PartedStage], writer: Callable[[], Writer], cluster: Cluster, progress: Progress
) -> None:
    """A part is its path and its rows."""
    for parted in stages:
        if not parted.parts:
            parted.stage.finish(parted.record)
    if not (pending := [parted for parted in stages if parted.parts]):
        progress.skipped("Render")
        return
    _require_blender_on(cluster)
    pieces = [piece for parted in pending for _, piece in parted.parts]
    with progress.step("Render", sum(map(len, pieces)), "images") as advance:
        write_parts(pending, writer, cluster.share(len(pieces), accelerated=False), advance)


def _scene(row: dict[str, Any]) -> Scene:
    scene = describe(row["features"], row["complexity"], row["seed"])
    return scene.without(row["without"]) if "without" in row else scene


def _label_keys(scenes: pa.Table) -> dict[str, str]:
    return {name: key_of(scenes[name].to_pylist()) for name in scenes.column_names if name not in COLUMNS}


def _parted(dataset: Dataset, camera: Camera) -> PartedStage:
    stage, scenes, labels = dataset.stage, dataset.scenes, _label_keys(dataset.scenes)
    record = {
        "domain": "buildings",
        "examples": len(scenes),
        "concepts": list(labels),
        "scenes_version": SCENES_VERSION,
        **vars(camera),
        "images": camera.images_key(scenes),
        "labels": labels,
    }
    stage.folder.mkdir(parents=True, exist_ok=True)
    twin = next((each for each in stage.earlier() if each.manifest["images"] == record["images"]), None)
    parts = []
    for number, start in enumerate(range(0, len(scenes), ROWS_PER_PART)):
        # `take` copies, where a slice would be sent to its actor with the whole table behind it.
        piece = scenes.take(np.arange(start, min(start + ROWS_PER_PART, len(scenes))))
        if twin:  # the same images under other labels
            images = pq.ParquetFile(twin.part(number)).read(["scene", "input"])
            pq.write_table(
                piece.append_column("scene", images["scene"]).append_column("input", images["input"]),
                stage.part(number),
            )
        elif not is_whole(stage.part(number)):
            parts.append((stage.part(number), piece))
    return PartedStage(stage, parts, record)


def is_whole(part: Path) -> bool:
    """Parquet's footer is written last."""
    try:
        pq.read_metadata(part)
    except (OSError, pa.ArrowInvalid):
        return False
    return True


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
