"""The render stage: drawn scenes become a Parquet data set of labelled images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from cemap.domains.buildings.renderer import SceneRenderer
from cemap.domains.buildings.sampling import COLUMNS
from cemap.domains.buildings.scenes import SCENES_VERSION, Scene, describe
from cemap.progress import Progress
from cemap.ray_runtime.actors import PartedStage
from cemap.ray_runtime.cluster import Cluster
from cemap.stages import Stage, key_of
from cemap.storage import Location
from cemap.study.stages.render import pieces, png, render_parts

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
    def __init__(self, camera: Camera, cpus: int) -> None:
        self.renderer = SceneRenderer(camera.image_size, camera.render_samples)

    def __call__(self, file: Location, table: pa.Table) -> None:
        scenes = list(map(_scene, table.to_pylist()))
        table = table.append_column("scene", pa.array(scene.to_json() for scene in scenes))
        table = table.append_column("input", pa.array(png(image) for image in self.renderer.render(scenes)))
        file.write_table(table)


def render(datasets: Sequence[Dataset], camera: Camera, cluster: Cluster, progress: Progress) -> None:
    """Renders the parts that the data sets still lack."""
    stages = [_parted(dataset, camera) for dataset in datasets if not dataset.stage.done]
    render_parts(stages, partial(SceneWriter, camera), cluster, progress)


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
    parts = pieces(scenes, ROWS_PER_PART)
    if twin := next((each for each in stage.earlier() if each.manifest["images"] == record["images"]), None):
        for number, part in enumerate(parts):  # the same images under other labels
            images = twin.part(number).parquet().read(["scene", "input"])
            table = part.description.append_column("scene", images["scene"]).append_column("input", images["input"])
            stage.part(number).write_table(table)
    return PartedStage.resumed(stage, parts, record)
