"""A board as triangles: a dark grey grid and its marks on a textured table, seen from above.

The table's texture and shade, and each mark's place, size and angle, vary from board to board, so that no picture is
a collage of the others.
"""

import math

import numpy as np

from cemap.domains.tictactoe.game import Board
from cemap.rendering.mesh import ACCENT, DARK, MAIN, SHADE, Mesh, Paint, face, join, rectangle
from cemap.rendering.staged import HALF_VIEW, StagedScene
from cemap.rendering.textures import TEXTURES
from cemap.seeds import derive_seed

VERSION = 1  # raise it when a board would look different
IMAGE_SIZE = 50

_HALF_PICTURE = 1.5625  # in cells, so that a cell is 16 of 50 pixels wide
_COLOURS = np.zeros((len(Paint), 3))  # linear RGB
_COLOURS[[MAIN, DARK, ACCENT, SHADE]] = (0.62, 0.44, 0.25), (0.05, 0.05, 0.055), (0.3, 0.02, 0.02), (0.02, 0.05, 0.3)
_TABLE = list(TEXTURES).index("grass") + 1
_REPEAT = 4.0  # cells after which the texture repeats


def stage(board: Board, seed: int) -> StagedScene:
    random = np.random.default_rng(derive_seed(seed, "board", board))
    marks = [_mark(mark, cell, random) for cell, mark in enumerate(board) if mark != "."]
    lines = [_bar(DARK, 1.54, 0.04).moved(y=y).turned(turn) for y in (-1.5, -0.5, 0.5, 1.5) for turn in (0, 90)]
    # Cycles cannot tell which of two overlapping faces is on top unless their heights differ.
    layers = [_bar(MAIN, 2, 2), *lines, *(stroke for mark in marks for stroke in mark)]
    mesh = join(*(layer.moved(z=0.001 * height) for height, layer in enumerate(layers)))
    count, table = len(mesh.triangles), mesh.paints == MAIN
    camera = np.eye(4)
    camera[2, 3] = _HALF_PICTURE / HALF_VIEW
    return StagedScene(
        triangles=mesh.triangles,
        normals=np.tile((0.0, 0.0, 1.0), (count, 1)),
        colours=_COLOURS[mesh.paints] * np.where(table, random.uniform(0.85, 1.15), 1)[:, None],
        textures=table * _TABLE,
        uvs=mesh.triangles[..., :2] / _REPEAT + random.random(2),
        exposed=np.ones(count, bool),
        camera=camera,
    )


def _mark(mark: str, cell: int, random: np.random.Generator) -> list[Mesh]:
    row, column = divmod(cell, 3)
    x, y = random.uniform(-0.06, 0.06, 2) + np.array([column - 1, 1 - row])
    size, turn = random.uniform(0.9, 1.1), random.uniform(-10, 10)
    strokes = [_bar(ACCENT, 0.36, 0.06).turned(turn + slant) for slant in (45, 135)] if mark == "X" else [_ring()]
    return [stroke.scaled(size, size, 1).moved(x, y) for stroke in strokes]


def _bar(paint: Paint, half_length: float, half_width: float) -> Mesh:
    return face(paint, [(x, y, 0) for x, y in rectangle(half_length, half_width)])


def _ring(sides: int = 16) -> Mesh:
    step = 2 * math.pi / sides
    corners = [(0.2, 0), (0.32, 0), (0.32, step), (0.2, step)]
    piece = face(SHADE, [(radius * math.cos(angle), radius * math.sin(angle), 0) for radius, angle in corners])
    return join(*(piece.turned(360 * side / sides) for side in range(sides)))
