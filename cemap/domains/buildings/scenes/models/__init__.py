"""The catalogue of models. A model is a function that returns a mesh, and scenes know it by the function's name.

Models face -y and stand on z = 0. Those for a wall have it behind them at y = 0.
"""

from collections.abc import Callable, Collection
from functools import cache

from cemap.domains.buildings.scenes.models import (
    annexes,
    facade,
    furniture,
    machines,
    nature,
    roofs,
    signs,
    statues,
    vehicles,
)
from cemap.errors import CemapError
from cemap.rendering.mesh import Mesh

_FEATURES: dict[str, tuple[Callable[[], Mesh], ...]] = {
    "Door": facade.DOORS,
    "Window": facade.WINDOWS,
    "Awning": facade.AWNINGS,
    "Billboard": signs.BILLBOARDS,
    "Porch": annexes.PORCHES,
    "Sign": signs.POLE_SIGNS,
    "Table": furniture.TABLES,
    "TiledRoof": roofs.TILED_ROOFS,
    "VendingMachine": furniture.VENDING_MACHINES,
    "WallSign": signs.WALL_SIGNS,
    "Statue": statues.STATUES,
    "Chimney": roofs.CHIMNEYS,
    "Pipe": annexes.PIPES,
    "Machine": machines.MACHINES,
    "Truck": vehicles.TRUCKS,
    "Car": vehicles.CARS,
}
_BACKGROUND = {"Tree": nature.TREES, "Bush": nature.BUSHES, "Rock": nature.ROCKS}
# Small things are drawn larger than life, so that they still show in a picture 96 px wide.
_ENLARGED = {
    "Door": (1.36, 1.0, 1.04),
    "Window": (1.36, 1.0, 1.04),
    "Awning": (1.36, 0.82, 1.0),
    "WallSign": (1.2, 1.0, 1.15),
    "Statue": (1.2, 1.2, 1.0),
    "Sign": (1.12, 1.12, 1.0),
    "Table": (1.2, 1.2, 1.2),
    "VendingMachine": (1.2, 1.2, 1.2),
    "Car": (1.08, 1.08, 1.08),
}

FEATURES: tuple[str, ...] = tuple(_FEATURES)
MODELS = {kind: {model.__name__: model for model in models} for kind, models in (_FEATURES | _BACKGROUND).items()}


def check_features(features: Collection[str]) -> None:
    if unknown := sorted(set(features) - set(FEATURES)):
        raise CemapError(f"Scenes cannot show {', '.join(unknown)}. The features are {', '.join(FEATURES)}.")


@cache
def model_mesh(kind: str, model: str, turn: int) -> Mesh:
    return MODELS[kind][model]().scaled(*_ENLARGED.get(kind, (1, 1, 1))).turned(turn)
