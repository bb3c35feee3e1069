"""Learning an action-influence model from play, and testing it against the simulator."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from cemap.environments.arena import Arena, Trace
from cemap.environments.rollouts import Policy
from cemap.errors import CemapError
from cemap.seeds import derive_seed
from cemap.surrogates.explaining.chains import SLIGHT
from cemap.surrogates.models.graph import CausalGraph, read_graph
from cemap.surrogates.models.grey_box import cart
from cemap.surrogates.models.influence import Influence, InfluenceSettings, Transitions, train_influence

TEST_STEPS, PROBES = 3000, 300
LEAVES = 64  # of the trees that predict the next action


def graph_for(settings: InfluenceSettings, arena: Arena) -> CausalGraph:
    if not arena.names.variables:
        raise CemapError("An action-influence model needs states of at most 128 numbers, each with a name.")
    return read_graph(settings.edges, settings.rewards, arena.names.variables, arena.names.actions)


def learn_influence(
    policy: Policy, arena: Arena, settings: InfluenceSettings, seed: int
) -> tuple[Influence, dict[str, Any]]:
    """It is tested on other episodes, in which the agent does not explore."""
    graph = graph_for(settings, arena)
    train = list(arena.traces(policy, settings.steps, settings.exploration, derive_seed(seed, "train")))
    test = list(arena.traces(policy, TEST_STEPS, 0, derive_seed(seed, "test")))
    model = train_influence(graph, _transitions(train), settings.equations, seed)
    figures = _against_simulator(model, arena, test, seed) | _next_actions(model, policy, train, test, seed)
    kinds = [each.kind for each in model.equations]
    return model, figures | {"equations": {kind: kinds.count(kind) for kind in dict.fromkeys(kinds)}}


def _transitions(traces: Sequence[Trace]) -> Transitions:
    states = [each.states.reshape(len(each.states), -1).astype(np.float32) for each in traces]
    columns: Any = (
        [s[:-1] for s in states],
        [e.actions for e in traces],
        [e.preferred for e in traces],
        [s[1:] for s in states],
    )
    return Transitions(*map(np.concatenate, columns))


def _against_simulator(model: Influence, arena: Arena, traces: Sequence[Trace], seed: int) -> dict[str, Any]:
    """A case is a state, an action that was not taken, and a variable.

    The simulator is brought back to a state by replaying its episode. One that does not repeat itself gives no cases.
    """
    steps = [(trace, step) for trace in traces for step in range(len(trace.actions))]
    true, predicted = [], []
    with closing(arena.start()) as game:
        for index in np.random.default_rng(seed).permutation(len(steps))[:PROBES]:
            trace, step = steps[index]
            taken, changes = trace.actions[step], model.changes(trace.states[step].reshape(1, -1))[0]
            for other in set(range(len(changes))) - {taken}:
                state = game.reset(trace.seed)
                for action in trace.actions[:step]:
                    state = game.step(action)[0]
                if np.array_equal(state, trace.states[step]):
                    true.append((game.step(other)[0].astype(float) - trace.states[step + 1]).ravel())
                    predicted.append(changes[other] - changes[taken])
    real, said = (np.reshape(each, (-1, len(model.paces))) for each in (true, predicted))
    return {
        "effects": int(np.count_nonzero(real)),
        "effect_sign": _share((np.sign(real) == np.sign(said))[real != 0]),
        "false_effects": _share((np.abs(said) > SLIGHT * model.paces)[real == 0]),
    }


def _next_actions(
    model: Influence, policy: Policy, train: Sequence[Trace], test: Sequence[Trace], seed: int
) -> dict[str, Any]:
    """By a tree of the agent's choices, on the predicted next state; and by a tree of the state and action alone."""
    past, future, actions = _transitions(train), _transitions(test), len(model.graph.actions)
    shape = train[0].states.shape[1:]
    before, truth = (
        policy(each.following.reshape(-1, *shape).astype(train[0].states.dtype)) for each in (past, future)
    )
    expected = future.states + model.changes(future.states)[np.arange(len(truth)), future.actions]
    causal = cart(past.following, before, actions, LEAVES, seed).predict(expected)
    earlier, later = (np.column_stack([each.states, each.actions]) for each in (past, future))
    plain = cart(earlier, before, actions, LEAVES, seed).predict(later)
    return {
        "next_action": _share(causal.argmax(axis=1) == truth),
        "next_action_tree": _share(plain.argmax(axis=1) == truth),
    }


def _share(hits: np.ndarray) -> float | None:
    return float(hits.mean()) if hits.size else None
