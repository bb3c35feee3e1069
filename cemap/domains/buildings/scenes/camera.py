"""Where a camera stands and what falls into its picture."""

import math

import numpy as np

from cemap.domains.buildings.scenes.scene import Camera
from cemap.rendering.staged import HALF_VIEW

TARGET = np.array([-3.2, 3.2, 4.6])


def pose(camera: Camera) -> np.ndarray:
    """The 4 × 4 matrix whose columns are the camera's right, up, back and position."""
    azimuth, polar = math.radians(camera.azimuth), math.radians(camera.polar)
    level = np.array([math.sin(azimuth), -math.cos(azimuth), 0])
    zenith = np.array([0, 0, 1])
    matrix = np.eye(4)
    matrix[:3, 0] = (math.cos(azimuth), math.sin(azimuth), 0)
    matrix[:3, 1] = math.sin(polar) * zenith - math.cos(polar) * level
    matrix[:3, 2] = math.cos(polar) * zenith + math.sin(polar) * level
    matrix[:3, 3] = TARGET + camera.distance * matrix[:3, 2]
    return matrix


def project(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Points (xyz, n) as (2, n) places in the picture, which spans -1 to 1 both ways."""
    local = matrix[:3, :3].T @ (points - matrix[:3, 3:])
    return local[:2] / (-HALF_VIEW * local[2])
