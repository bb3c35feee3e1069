"""Outpost, a small Gymnasium game with prerequisites. Its id is `cemap.outpost:Outpost-v0`.

Wood pays for barracks and soldiers, barracks train soldiers, and soldiers raze towers. An action whose prerequisites
are not met wastes the turn. Each tower razed is worth 10 and each turn costs 1. The game ends at six towers.
"""

from typing import Any

import gymnasium
import numpy as np

__all__: list[str] = []

GATHER, BUILD, TRAIN, ATTACK = range(4)
MOST_WOOD, MOST_BARRACKS, MOST_SOLDIERS, TOWERS = 24, 3, 12, 6
BARRACKS_COST, SOLDIER_COST, SOLDIERS_PER_TOWER = 6, 1, 4


class Outpost(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, np.float32([MOST_WOOD, MOST_BARRACKS, MOST_SOLDIERS, TOWERS]))  # type: ignore[arg-type]
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.wood, self.soldiers = self.np_random.integers((13, 4)).tolist()
        self.barracks = self.razed = 0
        return self._state(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        razed = 0
        if action == GATHER:
            self.wood = min(MOST_WOOD, self.wood + int(self.np_random.integers(3, 6)))
        elif action == BUILD and self.wood >= BARRACKS_COST and self.barracks < MOST_BARRACKS:
            self.wood, self.barracks = self.wood - BARRACKS_COST, self.barracks + 1
        elif action == TRAIN:
            trained = min(self.barracks, self.wood // SOLDIER_COST, MOST_SOLDIERS - self.soldiers)
            self.wood, self.soldiers = self.wood - trained * SOLDIER_COST, self.soldiers + trained
        elif action == ATTACK:
            razed = min(self.soldiers // SOLDIERS_PER_TOWER, TOWERS - self.razed)
            self.soldiers, self.razed = self.soldiers - razed * SOLDIERS_PER_TOWER, self.razed + razed
        return self._state(), 10.0 * razed - 1, self.razed == TOWERS, False, {}

    def _state(self) -> np.ndarray:
        return np.array([self.wood, self.barracks, self.soldiers, self.razed], np.float32)


gymnasium.register("Outpost-v0", f"{__name__}:Outpost", max_episode_steps=80)
