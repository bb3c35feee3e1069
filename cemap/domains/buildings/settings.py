"""The `[data]` table of a study of buildings."""

from dataclasses import dataclass
from typing import Literal

from cemap.bounds import bounded
from cemap.study.limits import MAX_EXAMPLES

COMPLEXITIES = range(1, 7)


@dataclass(frozen=True)
class Counts:
    """Examples for each complexity, by split."""

    network_train: int = bounded(8000, 8, MAX_EXAMPLES)
    network_validation: int = bounded(1000, 8, MAX_EXAMPLES)
    mapper_train: int = bounded(2000, 8, MAX_EXAMPLES)
    mapper_validation: int = bounded(1000, 8, MAX_EXAMPLES)
    test: int = bounded(2000, 8, MAX_EXAMPLES)


@dataclass(frozen=True)
class Buildings:
    domain: Literal["buildings"] = "buildings"
    ontology: str | None = None  # relative to the study file; by default cemap's own
    complexities: tuple[int, ...] = (2,)
    classes: tuple[str, ...] | None = None  # a main network for each; by default the ontology's main classes
    image_size: int = bounded(224, 32, 512)
    render_samples: int = bounded(4, 1, 4096)
    examples: Counts = Counts()
    rendered_without: int = bounded(40, 0, 2000)  # test scenes for each feature that are rendered again without it

    def __post_init__(self) -> None:
        if not self.complexities or not set(self.complexities) <= set(COMPLEXITIES):
            raise ValueError(f"complexities must list levels from 1 to 6, not {list(self.complexities)}")
        if self.classes == ():
            raise ValueError("classes is empty; name a class, or leave the key out to get all the main classes")
