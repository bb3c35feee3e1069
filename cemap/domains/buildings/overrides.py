"""`[[overrides]]` in a study of buildings: other counts, networks or training for some complexities and classes."""

from dataclasses import dataclass, field, fields, make_dataclass, replace
from typing import Any, TypeVar

from cemap.domains.buildings.settings import COMPLEXITIES, Counts
from cemap.networks.cnn import CnnTemplate
from cemap.networks.training import Training

Table = TypeVar("Table", Counts, CnnTemplate, Training)


def _optional(name: str, table: type) -> Any:
    """The same keys, each None where it is left as it was."""
    keys = [
        (key.name, key.type | None, field(default=None, metadata=key.metadata))  # type: ignore[operator]
        for key in fields(table)
    ]
    return make_dataclass(name, keys, frozen=True, namespace={"__module__": __name__})


CountChanges = _optional("CountChanges", Counts)
NetworkChanges = _optional("NetworkChanges", CnnTemplate)
TrainingChanges = _optional("TrainingChanges", Training)


@dataclass(frozen=True)
class Override:
    complexities: tuple[int, ...] = tuple(COMPLEXITIES)
    classes: tuple[str, ...] | None = None
    examples: CountChanges | None = None  # type: ignore[valid-type]
    network: NetworkChanges | None = None  # type: ignore[valid-type]
    training: TrainingChanges | None = None  # type: ignore[valid-type]

    def __post_init__(self) -> None:
        if not self.complexities or not set(self.complexities) <= set(COMPLEXITIES):
            raise ValueError(f"complexities must list levels from 1 to 6, not {list(self.complexities)}")
        if self.classes == ():
            raise ValueError("classes is empty; name a class, or leave the key out to mean them all")
        if self.classes and self.examples:
            raise ValueError("the classes of a complexity share its examples, so give those without classes")


def changed(table: Table, changes: list[Any]) -> Table:
    """Later changes win."""
    values = {name: value for each in changes if each for name, value in vars(each).items() if value is not None}
    return replace(table, **values)
