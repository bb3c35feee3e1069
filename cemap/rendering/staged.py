"""What a renderer takes: nameless coloured triangles, a camera and a sun."""

from dataclasses import dataclass

import numpy as np

# One lens for all scenes: 26 m fill the picture from 60 m away.
HALF_VIEW = 13.0 / 60  # The tangent of half the angle of view.
SUN = np.array([-0.2, -0.58, 0.79]) / np.linalg.norm([-0.2, -0.58, 0.79])  # The direction towards it.


@dataclass(frozen=True, eq=False)
class StagedScene:
    triangles: np.ndarray  # (n, 3 corners, xyz)
    normals: np.ndarray  # (n, xyz), of length 1
    colours: np.ndarray  # (n, 3), linear RGB
    textures: np.ndarray  # (n,): 0 for none, else one more than the place in TEXTURES
    uvs: np.ndarray  # (n, 3 corners, 2)
    exposed: np.ndarray  # (n,): true where no shadow can fall, so that the renderer need not look for one
    camera: np.ndarray  # (4, 4): the columns are its right, up, back and position
