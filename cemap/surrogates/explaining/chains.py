"""Why an action, and why not another, from an action-influence model.

The words say what an action brings about. They give no motive, since nothing here is read from the agent.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from cemap.logic.english.words import capitalised, listed
from cemap.surrogates.models.influence import Influence

SLIGHT = 0.05  # of the standard deviation of a variable's changes


class Chains:
    """In one state."""

    def __init__(self, model: Influence, state: np.ndarray) -> None:
        self.model, self.graph, self.state = model, model.graph, state
        self.changes = model.changes(state[None])[0]
        self.slight = np.maximum(SLIGHT * model.paces, 1e-12)

    def effects(self, action: int) -> list[int]:
        """The variables that it changes, and not just as every action would."""
        changes = self.changes[action]
        its_doing = (np.abs(changes) > self.slight) & (np.abs(self.changes - changes).max(axis=0) > self.slight)
        return np.flatnonzero(its_doing).tolist()

    def chain(self, action: int) -> list[int]:
        """The shortest from one of its effects to a reward. Among equals, a gain comes before a cost."""
        chains = [chain for effect in self.effects(action) if (chain := self.graph.chain(effect))]
        return min(chains, key=lambda chain: (len(chain), self.changes[action, chain[0]] < 0), default=[])

    def evidence(self, action: int) -> dict[str, Any]:
        names, chain = self.graph.variables, self.chain(action)
        return {
            "action": self.graph.actions[action],
            "chain": [{"variable": names[n], "value": float(self.state[n])} for n in chain],
            "changes": {names[n]: float(self.changes[action, n]) for n in self.graph.heads(action)},
        }

    def why(self, action: int) -> str:
        return f"It chose to {self.graph.actions[action]}. {capitalised(self._outcome(action, 'should'))}"

    def why_not(self, chosen: int, other: int) -> str:
        opening = f"Had it chosen to {self.graph.actions[other]}, {self._outcome(other, 'would')}"
        differences = self.changes[other] - self.changes[chosen]
        apart = [
            f"{self.graph.variables[n]} {abs(differences[n]):.3g} {'higher' if differences[n] > 0 else 'lower'}"
            for n in np.flatnonzero(np.abs(differences) > self.slight)
        ]
        closing = f"Against what it chose, that leaves {listed(apart)}." if apart else "The two hardly differ here."
        return " ".join(filter(None, [opening, closing, self._habit(other)]))

    def _outcome(self, action: int, verb: str) -> str:
        names, chain, effects = self.graph.variables, self.chain(action), self.effects(action)
        if not effects:
            needs = [f"{names[n]} ({self.state[n]:.3g})" for n in self._causes(action)]
            return f"that {verb} make no difference{f': what it does depends on {listed(needs)}' if needs else ''}."
        moves = [
            f"{'raise' if change > 0 else 'lower'} {names[n]} from {self.state[n]:.3g} to {self.state[n] + change:.3g}"
            for n in sorted(effects, key=lambda n: n not in chain[:1])
            for change in [self.changes[action, n]]
        ]
        return f"that {verb} {listed(moves)}. {self._onwards(chain)}"

    def _onwards(self, chain: list[int]) -> str:
        names, actions, links = self.graph.variables, self.graph.actions, []
        if not chain:
            return "No chain leads from there to a reward."
        for cause, effect in pairwise(chain):
            through = [actions[n] for n in self.graph.links(cause, effect)]
            when = "" if len(through) == len(actions) else f" when it chooses to {listed(through, 'or')}"
            links.append(f"{names[cause]} can change {names[effect]}{when}")
        return f"{f'In turn, {listed(links)}. ' if links else ''}Its reward rests on {names[chain[-1]]}."

    def _causes(self, action: int) -> list[int]:
        return sorted({cause for head in self.graph.heads(action) for cause in self.graph.causes(action, head)})

    def _habit(self, action: int) -> str:
        """The cause that is furthest from where the agent usually takes the action."""
        usual, causes = self.model.usual[action], self._causes(action)
        if np.isnan(usual).any():
            return "It never chose that while it was watched."
        distances = np.abs(usual - self.state) / np.maximum(self.model.spreads, 1e-12)
        if (n := max(causes, key=lambda n: distances[n], default=None)) is None or distances[n] < 0.5:
            return ""
        return f"It usually chooses that with {self.graph.variables[n]} near {usual[n]:.3g}, not {self.state[n]:.3g}."
