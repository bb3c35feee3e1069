"""Scenes of buildings as pixels."""

from collections.abc import Sequence

import numpy as np

from cemap.domains.buildings.scenes import Scene
from cemap.domains.buildings.scenes.staging import stage
from cemap.rendering.blender import Renderer


class SceneRenderer(Renderer):
    def render(self, scenes: Sequence[Scene]) -> np.ndarray:
        """(n, size, size, 3) uint8 sRGB. A picture depends on its own scene only."""
        pictures = np.empty((len(scenes), self.size, self.size, 3), np.uint8)
        for index, scene in enumerate(scenes):
            levels = ((np.arange(256) - 127.5) * scene.contrast + 127.5) * scene.brightness
            pictures[index] = levels.round().clip(0, 255).astype(np.uint8)[self.shoot(stage(scene))]
        return pictures
