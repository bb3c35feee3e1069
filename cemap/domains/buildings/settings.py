"""The `[data]` table of a study of buildings."""

from dataclasses import dataclass
from typing import Literal

from cemap.errors import require_within
from cemap.study.limits import MAX_EXAMPLES

COMPLEXITIES = range(1, 7)


@dataclass(frozen=True)
class Counts:
    """Examples for each complexity, by split."""

    network_train: int = 8000
    network_validation: int = 1000
    mapper_train: int = 2000
    mapper_validation: int = 1000
    test: int = 2000

    def __post_init__(self) -> None:
        require_within(8, MAX_EXAMPLES, self, *vars(self))


@dataclass(frozen=True)
class Buildings:
    domain: Literal["buildings"] = "buildings"
    ontology: str | None = None  # relative to the study file; by default cemap's own
    complexities: tuple[int, ...] = (2,)
    classes: tuple[str, ...] | None = None  # a main network for each; by default the ontology's main classes
    image_size: int = 224
    render_samples: int = 4
    examples: Counts = Counts()
    rendered_without: int = 40  # test scenes for each feature that are rendered again without it

    def __post_init__(self) -> None:
        if not self.complexities or not set(self.complexities) <= set(COMPLEXITIES):
            raise ValueError(f"complexities must list levels from 1 to 6, not {list(self.complexities)}")
        if self.classes == ():
            raise ValueError("classes is empty; name a class, or leave the key out to get all the main classes")
        require_within(0, 2000, self, "rendered_without")
        require_within(32, 512, self, "image_size")
        require_within(1, 4096, self, "render_samples")
