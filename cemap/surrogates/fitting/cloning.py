"""DAgger (Ross, Gordon and Bagnell, 2011): the clone plays, and the agent says what it would have done.

A clone of the agent's own states alone drifts into states that it knows nothing of. A later round can be worse than an
earlier one, so the round with the highest reward is kept, and among equals the most faithful.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from cemap.environments.agent import greedy
from cemap.environments.arena import Arena
from cemap.environments.rollouts import Policy
from cemap.seeds import derive_seed
from cemap.surrogates.fitting.teacher import Teacher
from cemap.surrogates.models.soft_tree import SoftTree, SoftTreeSettings, train_soft_tree

EPISODES = 30  # in a round
EXPLORATION = 0.2  # in the agent's own first episodes


def policy_of(model: Any, teacher: Teacher) -> Policy:
    return lambda states: model.predict(teacher.reading(states)).argmax(axis=1)


def clone(teacher: Teacher, arena: Arena, settings: SoftTreeSettings, seed: int) -> tuple[SoftTree, dict[str, Any]]:
    first = arena.play(greedy(teacher.bundle.network), EPISODES, derive_seed(seed, "first"), EXPLORATION)
    lesson, grid = teacher.lesson([first.states]), teacher.features.grid
    trees: list[SoftTree] = []
    merits = []
    for number in range(settings.rounds + 1):
        this_round, start = (replace(settings, steps=-(-settings.steps // 4)), trees[-1]) if trees else (settings, None)
        targets = teacher.classes.answers(lesson.scores, lesson.legal)
        trees.append(tree := train_soft_tree(lesson.x, targets, this_round, seed + number, grid, start))
        outing = arena.play(policy_of(tree, teacher), EPISODES, derive_seed(seed, "round", number))
        lesson += (latest := teacher.lesson([outing.states]))
        merits.append((outing.reward, np.mean(tree.predict(latest.x).argmax(axis=1) == teacher.choices(latest))))
    kept = max(range(len(trees)), key=merits.__getitem__)
    return trees[kept], {"round": kept, "rewards": [reward for reward, _ in merits]}
