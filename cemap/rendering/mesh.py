"""Painted triangles, and the few solids that every model is made of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

Span = float | tuple[float, float]  # A single number s stands for (-s, s).
Polygon = Sequence[tuple[float, float]]


class Paint(IntEnum):
    """The first three are chosen for each item; the others are the same everywhere."""

    MAIN = 0
    SHADE = 1
    ACCENT = 2
    LIGHT = 3
    DARK = 4
    GLASS = 5
    METAL = 6


MAIN, SHADE, ACCENT, LIGHT, DARK, GLASS, METAL = Paint


@dataclass(frozen=True, eq=False)
class Mesh:
    triangles: np.ndarray  # (n, 3 corners, xyz), anticlockwise seen from outside
    paints: np.ndarray  # (n,)

    def __add__(self, other: "Mesh") -> "Mesh":
        return join(self, other)

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> "Mesh":
        return Mesh(self.triangles + np.array([x, y, z]), self.paints)

    def scaled(self, x: float, y: float, z: float) -> "Mesh":
        return Mesh(self.triangles * np.array([x, y, z]), self.paints)

    def turned(self, degrees: float) -> "Mesh":
        """Turned anticlockwise about z: by 90, what faced -y faces +x."""
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        return Mesh(self.triangles @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]), self.paints)

    def leaning(self, slope: float, about: float) -> "Mesh":
        """Sheared backwards by `slope` metres for each metre above the height `about`."""
        return Mesh(self.triangles + (self.triangles[..., 2:] - about) * (0, slope, 0), self.paints)

    def paired(self, axis: str) -> "Mesh":
        """Together with its mirror image along "x" or "y"."""
        flip = np.array([-1 if name == axis else 1 for name in "xyz"])
        return self + Mesh(self.triangles[:, ::-1] * flip, self.paints)


def join(*meshes: Mesh) -> Mesh:
    return Mesh(np.concatenate([m.triangles for m in meshes]), np.concatenate([m.paints for m in meshes]))


def area_normals(triangles: np.ndarray) -> np.ndarray:
    """Outward normals, each as long as its triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def face(paint: Paint, corners: ArrayLike) -> Mesh:
    """A flat polygon, seen from the side where its corners run anticlockwise. It must be convex or a star."""
    ring = np.asarray(corners, dtype=float)
    if len(ring) <= 4:
        triangles = np.array([ring[[0, i, i + 1]] for i in range(1, len(ring) - 1)])
    else:
        triangles = np.stack([np.broadcast_to(ring.mean(axis=0), ring.shape), ring, np.roll(ring, -1, axis=0)], axis=1)
    return _painted(paint, triangles)


def _painted(paint: Paint, triangles: np.ndarray) -> Mesh:
    """Triangles without area, such as those at the tip of a cone, are left out."""
    triangles = triangles[np.abs(area_normals(triangles)).sum(axis=1) > 1e-9]
    return Mesh(triangles, np.full(len(triangles), paint))


def loft(paint: Paint, rings: ArrayLike) -> Mesh:
    """The closed solid through rings of equally many corners, which may run either way round."""
    ring = np.asarray(rings, dtype=float)
    ahead = np.roll(ring, -1, axis=1)
    sides = [np.stack(c, axis=2) for c in ((ring[:-1], ahead[:-1], ahead[1:]), (ring[:-1], ahead[1:], ring[1:]))]
    caps = face(paint, ring[0, ::-1]) + face(paint, ring[-1])
    triangles = np.concatenate([np.reshape(sides, (-1, 3, 3)), caps.triangles])
    inside_out = np.sum(area_normals(triangles) * triangles[:, 0]) < 0  # The sign of the volume.
    return _painted(paint, triangles[:, ::-1] if inside_out else triangles)


def ends(span: Span) -> tuple[float, float]:
    return span if isinstance(span, tuple) else (-span, span)


def rectangle(across: Span, up: Span) -> Polygon:
    (left, right), (low, high) = ends(across), ends(up)
    return [(left, low), (right, low), (right, high), (left, high)]


def circle(x: float, z: float, radius: float, sides: int = 12) -> Polygon:
    angles = (2 * math.pi * (i + 0.5) / sides for i in range(sides))
    return [(x + radius * math.sin(-angle), z + radius * math.cos(angle)) for angle in angles]


def arch(half_width: float, low: float, high: float) -> Polygon:
    angles = np.linspace(0, math.pi, 7)
    top = [(half_width * math.cos(a), high - half_width * (1 - math.sin(a))) for a in angles]
    return [(-half_width, low), (half_width, low), *top]


def star(x: float, z: float, radius: float) -> Polygon:
    reaches = [(radius * (0.48 if i % 2 else 1), i * math.pi / 5) for i in range(10)]
    return [(x - reach * math.sin(angle), z + reach * math.cos(angle)) for reach, angle in reaches]


def prism(paint: Paint, outline: Polygon, y: Span) -> Mesh:
    """An outline in x and z, drawn out along y."""
    return loft(paint, [[(x, depth, z) for x, z in outline] for depth in ends(y)])


def box(paint: Paint, x: Span, y: Span, z: Span) -> Mesh:
    return prism(paint, rectangle(x, z), y)


def taper(paint: Paint, *levels: tuple[Span, Span, float]) -> Mesh:
    """The solid through level rectangles, each given as (x, y, z)."""
    return loft(paint, [[(a, b, z) for a, b in rectangle(x, y)] for x, y, z in levels])


def decal(paint: Paint, outline: Polygon, y: float) -> Mesh:
    """An anticlockwise outline in x and z as one face towards -y: far fewer triangles than a thin prism."""
    return face(paint, [(x, y, z) for x, z in outline])


def panel(paint: Paint, x: Span, y: float, z: Span) -> Mesh:
    return decal(paint, rectangle(x, z), y)


def lathe(paint: Paint, *profile: tuple[float, float], sides: int = 10) -> Mesh:
    """A profile of (radius, z), spun about the z axis."""
    return loft(paint, [[(x, y, z) for x, y in circle(0, 0, radius, sides)] for radius, z in profile])


def ball(paint: Paint, centre: tuple[float, float, float], radius: float) -> Mesh:
    profile = [(radius * math.sin(a), -radius * math.cos(a)) for a in np.linspace(0, math.pi, 5)]
    return lathe(paint, *profile, sides=7).moved(*centre)


def tube(paint: Paint, radius: float, *path: tuple[float, float, float], sides: int = 6) -> Mesh:
    """A rod along a path, mitred at the bends."""
    points = np.array(path, dtype=float)
    steps = np.diff(points, axis=0)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    first = np.cross(steps[0], (0, 1, 0) if abs(steps[0, 1]) < 0.9 else (1, 0, 0))
    first /= np.linalg.norm(first)
    rings = [points[0] + np.array(circle(0, 0, radius, sides)) @ np.stack([first, np.cross(steps[0], first)])]
    for point, step, following in zip(points[1:], steps, [*steps[1:], steps[-1]], strict=True):
        mitre = step + following
        rings.append(rings[-1] + np.outer((point - rings[-1]) @ mitre / (step @ mitre), step))
    return loft(paint, rings)
