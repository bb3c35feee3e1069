"""`cemap render`: one data set in a folder of the user's choosing."""

from pathlib import Path

from cemap.domains.buildings.catalogue import BUILDINGS_ONTOLOGY, build_catalogue
from cemap.domains.buildings.render import Camera, Dataset, render
from cemap.domains.buildings.sampling import Sampler, main_classes
from cemap.errors import CemapError
from cemap.logic import read_ontology
from cemap.progress import Progress
from cemap.ray_runtime.cluster import Cluster
from cemap.stages import Stage
from cemap.study.folder import made_folder


def render_dataset(
    ontology: Path | None, complexity: int, count: int, camera: Camera, seed: int, out: str, progress: Progress
) -> dict[str, int]:
    """Returns the number of examples of each main class."""
    catalogue = build_catalogue(read_ontology(ontology or BUILDINGS_ONTOLOGY))
    scenes = Sampler(catalogue, seed).draw(complexity, "all", count)
    stage = Stage("dataset", camera.key(scenes), made_folder(out))
    unfinished = stage.folder / f"_unfinished-{stage.key}"
    if not stage.done:
        if stage.folder.names() and not unfinished.exists():
            raise CemapError(f"{out} holds other files or another data set. Render into a new or empty folder.")
        unfinished.write_bytes(b"")
    try:
        with Cluster(shared_file=unfinished) as cluster:
            render([Dataset(stage, scenes)], camera, cluster, progress)
    finally:
        if stage.done or not any(name.startswith("part-") for name in stage.folder.names()):
            unfinished.unlink()
    return {name: scenes[name].to_pylist().count(True) for name in main_classes(catalogue)}
