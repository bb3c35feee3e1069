"""Patterns for walls and ground: small grey pictures that repeat, and multiply a surface's colour."""

import numpy as np

REPEAT = 12.0  # Metres after which a pattern repeats.
_SIDE = 64
_ROW, _COLUMN = np.indices((_SIDE, _SIDE))


def _noise(row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """A value from -1 to 1 for each cell. It is a hash, so no version of NumPy's generators can change it."""
    mixed = (row.astype(np.uint64) * 7919 + column.astype(np.uint64) * 104729 + 17) ** 2 % 65521
    return mixed / 32760 - 1


def _blocks(width: int, height: int, joint: float, spread: float, staggered: bool = False) -> np.ndarray:
    column = (_COLUMN + staggered * (_ROW // height % 2) * (width // 2)) % _SIDE
    joints = ((_ROW % height == 0) & (height < _SIDE)) | ((column % width == 0) & (width < _SIDE))
    return np.where(joints, joint, 1 + spread * _noise(_ROW // height, column // width))


def _mottle(cell: int, spread: float) -> np.ndarray:
    """Soft blotches about `cell` texels wide, with a fine grain."""
    shifts = [(a, b) for a in range(cell) for b in range(cell)]
    coarse = _noise(_ROW // cell, _COLUMN // cell)
    smooth = np.mean([np.roll(coarse, shift, axis=(0, 1)) for shift in shifts], axis=0)
    return 1 + spread * (smooth + 0.35 * _noise(_ROW // 2, _COLUMN // 2))


WALL_TEXTURES = {
    "brick": _blocks(8, 4, 0.8, 0.1, staggered=True),
    "stone": _blocks(16, 8, 0.7, 0.13, staggered=True),
    "siding": _blocks(_SIDE, 4, 0.72, 0.05),
    "planks": _blocks(8, _SIDE, 0.7, 0.1),
    "plaster": _mottle(8, 0.16),
}
GROUND_TEXTURES = {
    "grass": _mottle(4, 0.24),
    "sand": _mottle(8, 0.16),
    "asphalt": _mottle(2, 0.14),
    "paving": _blocks(16, 16, 0.75, 0.07),
    "cobbles": _blocks(8, 8, 0.8, 0.13, staggered=True),
}
PLAIN = "plain"
TEXTURES = WALL_TEXTURES | GROUND_TEXTURES
