"""Drawing labelled scenes from a catalogue: a main class in turn, then one of its kinds, then a vector of that kind.

Drawing vectors uniformly would make nine in ten of the buildings commercial.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cemap.domains.buildings.catalogue import Catalogue, Extension
from cemap.domains.buildings.scenes import FEATURES
from cemap.errors import CemapError
from cemap.seeds import derive_seed

COLUMNS = ("id", "split", "complexity", "seed", "features", "scene", "input", "original", "without", "removed")


def main_classes(catalogue: Catalogue) -> list[str]:
    """The broadest classes that tell scenes apart. One such as Building, over all the others, does not."""
    classes = {name: extension for name, extension in catalogue.classes.items() if not extension.holds.all()}
    while len(broadest := _broadest(classes)) == 1 and len(classes) > 1 and not classes[broadest[0]].fails.any():
        del classes[broadest[0]]
    if not broadest:
        raise CemapError("No class of the ontology follows from the features. Define one, such as `has some Porch`.")
    return broadest


class Sampler:
    def __init__(self, catalogue: Catalogue, seed: int) -> None:
        if clashes := set(COLUMNS) & set(catalogue.classes):
            raise CemapError(f"The class {min(clashes)} has the name of a data set's own column. Rename it.")
        self.catalogue = catalogue
        self.seed = seed
        groups = [catalogue.classes[name].holds for name in main_classes(catalogue)]
        if len(groups) == 1:
            groups.append(~groups[0])
        self.chances = [self._chances(group) for group in groups]  # for each main class, of each vector

    def draw(self, complexity: int, split: str, count: int) -> pa.Table:
        """Scenes to render. A longer draw begins with the shorter one."""
        ids = [f"c{complexity}-{split}-{index:06}" for index in range(count)]
        turns = [np.cumsum(chances) for chances in self.chances]
        return self._table(complexity, split, ids, [turns[index % len(turns)] for index in range(count)])

    def draw_where(self, complexity: int, split: str, count: int, concept: str, holds: bool) -> pa.Table:
        """Scenes as `draw` gives them, on condition that the concept holds, or fails."""
        extension = self.catalogue.concepts[concept]
        chances = sum(self.chances) * (extension.holds if holds else extension.fails)
        batch = f"{derive_seed(concept, holds) % 16**8:08x}"
        ids = [f"c{complexity}-{split}-extra-{batch}-{index:06}" for index in range(count)]
        return self._table(complexity, split, ids, [np.cumsum(chances)] * count)

    def varies(self, concept: str) -> bool:
        """Whether drawn scenes can both have the concept and lack it."""
        extension, drawn = self.catalogue.concepts[concept], np.any(self.chances, axis=0)
        return bool((extension.holds & drawn).any() and (extension.fails & drawn).any())

    def _chances(self, group: np.ndarray) -> np.ndarray:
        masks = {extension.holds.tobytes(): extension.holds for extension in self.catalogue.classes.values()}
        kinds = [mask for mask in masks.values() if _strictly_within(mask, group)]
        rest = group & ~np.any(kinds, axis=0)
        if rest.any():
            kinds.append(rest)
        return np.mean([kind / kind.sum() for kind in kinds], axis=0)

    def _table(self, complexity: int, split: str, ids: Sequence[str], cumulative: Sequence[np.ndarray]) -> pa.Table:
        shares = [derive_seed(self.seed, id_, "features") / 2**63 for id_ in ids]
        rows = np.array([np.searchsorted(c, s * c[-1], "right") for c, s in zip(cumulative, shares, strict=True)], int)
        present = [[name for bit, name in enumerate(FEATURES) if v >> bit & 1] for v in self.catalogue.vectors[rows]]
        return pa.table(
            {
                "id": pa.array(ids, pa.string()),
                "split": pa.array([split] * len(ids), pa.string()),
                "complexity": pa.array([complexity] * len(ids), pa.int8()),
                "seed": pa.array([derive_seed(self.seed, id_, "scene") for id_ in ids], pa.int64()),
                "features": pa.array(present, pa.list_(pa.string())),
                **{
                    name: pa.array(extension.holds[rows], mask=~(extension.holds | extension.fails)[rows])
                    for name, extension in self.catalogue.concepts.items()
                },
            }
        )


def _broadest(classes: Mapping[str, Extension]) -> list[str]:
    broadest: dict[bytes, str] = {}  # of classes that hold of the same vectors, the first
    for name, extension in classes.items():
        if not any(_strictly_within(extension.holds, other.holds) for other in classes.values()):
            broadest.setdefault(extension.holds.tobytes(), name)
    return list(broadest.values())


def _strictly_within(inner: np.ndarray, outer: np.ndarray) -> bool:
    return bool(not (inner & ~outer).any() and (outer & ~inner).any())
