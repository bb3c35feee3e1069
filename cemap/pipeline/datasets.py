"""The data sets of a study: five splits for each complexity, and extra scenes where a compared concept is rare."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from cemap.errors import CemapError
from cemap.pipeline.plan import Plan, Subject, slug
from cemap.pipeline.render import Camera, Dataset
from cemap.pipeline.stages import Stage
from cemap.pipeline.tables import label_masks

# The splits that no main network trains on, by the part that each plays for mappers.
HELD_OUT = {"train": "mapper_train", "validation": "mapper_validation", "test": "test"}


@dataclass(frozen=True)
class StudyData:
    camera: Camera
    splits: dict[tuple[int, str], Dataset]  # by complexity and split
    extras: dict[tuple[int, str], Dataset]  # by complexity and concept

    @property
    def all(self) -> list[Dataset]:
        return [*self.splits.values(), *self.extras.values()]

    def held_out(self, subject: Subject, *concepts: str) -> list[Dataset]:
        """The held-out splits, with the extra scenes drawn for these concepts."""
        extras = [self.extras.get((subject.complexity, concept)) for concept in concepts]
        return [self.splits[subject.complexity, split] for split in HELD_OUT.values()] + list(filter(None, extras))


def plan_datasets(plan: Plan, run: Path) -> StudyData:
    settings = plan.study.data
    data = StudyData(Camera(settings.image_size, settings.render_samples), {}, {})

    def dataset(name: str, scenes: pa.Table) -> Dataset:
        return Dataset(Stage.within(run, "dataset", name, data.camera.key(scenes)), scenes)

    for complexity in dict.fromkeys(settings.complexities):
        for split, count in vars(settings.examples).items():
            scenes = plan.sampler.draw(complexity, split, count)
            data.splits[complexity, split] = dataset(f"c{complexity}-{split}", scenes)
    for subject in plan.subjects:
        for split in ("network_train", "network_validation"):
            if not all(m.any() for m in label_masks(data.splits[subject.complexity, split].scenes, subject.main_class)):
                raise CemapError(
                    f"data.examples.{split} is too small to hold scenes with and without {subject.main_class}."
                )
        for concept in subject.compared:
            if len(extra := _shortfall(plan, data, subject.complexity, concept)):
                data.extras[subject.complexity, concept] = dataset(
                    f"c{subject.complexity}-extra-{slug(concept)}", extra
                )
    return data


def _shortfall(plan: Plan, data: StudyData, complexity: int, concept: str) -> pa.Table:
    """The new scenes that it takes to fill the concept's balanced sets."""
    tables = []
    for part, split in HELD_OUT.items():
        half = getattr(plan.study.comparison, part) // 2
        for holds, mask in zip((True, False), label_masks(data.splits[complexity, split].scenes, concept), strict=True):
            tables.append(plan.sampler.draw_where(complexity, split, max(0, half - mask.sum()), concept, holds))
    return pa.concat_tables(tables)
