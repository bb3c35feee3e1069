"""The data sets of a study: five splits, extra scenes for rare compared concepts, and test scenes less a feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cemap.domains.buildings.plan import Plan
from cemap.domains.buildings.render import Camera, Dataset
from cemap.domains.buildings.sampling import main_classes
from cemap.domains.buildings.scenes import FEATURES
from cemap.errors import CemapError
from cemap.stages import Stage
from cemap.storage import Location
from cemap.study.subjects import HELD_OUT, slug
from cemap.study.tables import label_masks

MOST_EXAMPLES = 2000  # test scenes among which some are rendered again


@dataclass(frozen=True)
class StudyData:
    camera: Camera
    splits: dict[tuple[int, str], Dataset]  # by complexity and split
    extras: dict[tuple[int, str], Dataset]  # by complexity and concept
    edits: dict[int, Dataset]  # by complexity

    @property
    def all(self) -> list[Dataset]:
        return [*self.splits.values(), *self.extras.values(), *self.edits.values()]


def plan_datasets(plan: Plan, run: Location) -> StudyData:
    settings = plan.study.data
    data = StudyData(Camera(settings.image_size, settings.render_samples), {}, {}, {})

    def dataset(name: str, scenes: pa.Table) -> Dataset:
        return Dataset(Stage.within(run, "dataset", name, data.camera.key(scenes)), scenes)

    for complexity, counts in plan.examples.items():
        for split, count in vars(counts).items():
            scenes = plan.sampler.draw(complexity, split, count)
            data.splits[complexity, split] = dataset(f"c{complexity}-{split}", scenes)
        if len(edits := _without_features(data.splits[complexity, "test"].scenes, plan)):
            data.edits[complexity] = dataset(f"c{complexity}-without", edits)
    for target in plan.targets:
        for split in ("network_train", "network_validation"):
            if not all(m.any() for m in label_masks(data.splits[target.complexity, split].scenes, target.main_class)):
                raise CemapError(
                    f"data.examples.{split} is too small to hold scenes with and without {target.main_class}."
                )
        for concept in target.compared:
            if len(extra := _shortfall(plan, data, target.complexity, concept)):
                data.extras[target.complexity, concept] = dataset(f"c{target.complexity}-extra-{slug(concept)}", extra)
    return data


def _shortfall(plan: Plan, data: StudyData, complexity: int, concept: str) -> pa.Table:
    """The new scenes that it takes to fill the concept's balanced sets."""
    tables = []
    for part, split in HELD_OUT.items():
        half = getattr(plan.study.comparison, part) // 2
        for holds, mask in zip((True, False), label_masks(data.splits[complexity, split].scenes, concept), strict=True):
            tables.append(plan.sampler.draw_where(complexity, split, max(0, half - mask.sum()), concept, holds))
    return pa.concat_tables(tables)


def _without_features(test: pa.Table, plan: Plan) -> pa.Table:
    """Test scenes to render again without a feature. Up to half of each feature's are ones whose class rests on it."""
    rows, catalogue, count = [], plan.sampler.catalogue, plan.study.data.rendered_without
    holding = np.column_stack([catalogue.classes[name].holds for name in main_classes(catalogue)])
    classes = dict(zip(catalogue.vectors.tolist(), map(tuple, holding), strict=True))

    def decides(scene: dict[str, Any], feature: str) -> bool:
        vector = sum(1 << FEATURES.index(name) for name in scene["features"])
        return classes.get(vector ^ 1 << FEATURES.index(feature), classes[vector]) != classes[vector]

    scenes = test.select(["id", "split", "complexity", "seed", "features"]).slice(0, MOST_EXAMPLES).to_pylist()
    for feature, concept in zip(FEATURES, catalogue.features, strict=True):
        having = [scene for scene in scenes if feature in scene["features"]]
        decided = [scene for scene in having if decides(scene, feature)][: count // 2]
        rows += [
            scene
            | {"id": f"{scene['id']}-no-{feature}", "original": scene["id"], "without": feature, "removed": concept}
            for scene in [*decided, *(scene for scene in having if scene not in decided)][:count]
        ]
    return pa.Table.from_pylist(rows)
