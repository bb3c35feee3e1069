"""Names for the variables and actions of Gymnasium's own environments, which it gives only in prose."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Naming:
    variables: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()


_KNOWN = {
    "CartPole": Naming(("cart position", "cart velocity", "pole angle", "pole spin"), ("push left", "push right")),
    "MountainCar": Naming(("position", "velocity"), ("push left", "coast", "push right")),
    "Acrobot": Naming(
        ("shoulder cosine", "shoulder sine", "elbow cosine", "elbow sine", "shoulder spin", "elbow spin"),
        ("apply negative torque", "apply no torque", "apply positive torque"),
    ),
    "LunarLander": Naming(
        ("offset", "height", "sideways velocity", "upward velocity", "tilt", "spin", "left leg down", "right leg down"),
        ("coast", "fire the left engine", "fire the main engine", "fire the right engine"),
    ),
    "Outpost": Naming(("wood", "barracks", "soldiers", "towers razed"), ("gather", "build", "train", "attack")),
    "FrozenLake": Naming(("cell",), ("move left", "move down", "move right", "move up")),
    "CliffWalking": Naming(("cell",), ("move up", "move right", "move down", "move left")),
    "Taxi": Naming(("state",), ("move south", "move north", "move east", "move west", "pick up", "drop off")),
    "Blackjack": Naming(("hand total", "dealer card", "usable ace"), ("stick", "hit")),
}

_KEYWORDS = {"not", "and", "or", "that", "inverse", "self", "thing", "nothing"}


def known_names(environment: str) -> Naming:
    return _KNOWN.get(
        re.sub(r"(8x8|Slippery)?(-v\d+)?$", "", environment.removeprefix("cemap.outpost:"), count=1), Naming()
    )


def class_name(words: str) -> str:
    """`push left` gives PushLeft."""
    parts = re.findall(r"[^\W_]+", re.sub(r"^(the|an?)[ _]", "", words))
    name = "".join(part[0].upper() + part[1:] for part in parts)
    return name if name[:1].isalpha() and name.lower() not in _KEYWORDS else f"Is{name}"
