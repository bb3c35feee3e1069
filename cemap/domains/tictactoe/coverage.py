"""What an ontology justifies over all positions, given the true board. No mapper has a part in these figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from cemap.domains.tictactoe.agent import Policy
from cemap.domains.tictactoe.concepts import ACTIONS, MARKS, labels
from cemap.domains.tictactoe.game import Board, best_moves, moves, positions
from cemap.explain.agents.rules import ActionRule, Rulebook, parts
from cemap.logic import Observation, Ontology, Reasoner
from cemap.logic.syntax import And


@dataclass(frozen=True)
class Coverage:
    moves: int  # legal ones, pooled over the positions
    chance: float  # the share of them that is justified
    blunders: int  # those that are not minimax-optimal
    blunders_justified: float
    justified: float  # of the policy's own moves


@dataclass(frozen=True)
class GoalUse:
    goal: str  # "to win"
    share: float  # of the positions, those in which the rules call for a move with this goal
    followed: float | None  # the share of those in which the policy makes such a move


def coverage(ontology: Ontology, policy: Policy) -> tuple[Coverage, list[GoalUse]]:
    """The most urgent goal is first."""
    reasoner, marks = Reasoner(ontology), {name: ontology.parse(name) for name in MARKS}
    actions = [ontology.parse(name) for name in ACTIONS]
    rules = list(Rulebook(ontology, actions).rules.values())
    goals: dict[Board, dict[int, str | None]] = {}  # of each justified move
    for board in positions():
        truth = labels(board)
        facts = [Observation(concept, bool(truth[name])) for name, concept in marks.items()]
        goals[board] = {
            cell: next((r.goal for r in rules[cell] if reasoner.verdict(facts, r.condition) == "entailed"), None)
            for cell in moves(board)
            if reasoner.verdict(facts, actions[cell]) == "entailed"
        }
    justified = {(board, cell): cell in goals[board] for board in goals for cell in moves(board)}
    blunders = [holds for (board, cell), holds in justified.items() if cell not in best_moves(board)]
    played = fmean(justified[move] for move in policy.items())
    covered = Coverage(len(justified), fmean(justified.values()), len(blunders), fmean(blunders), played)
    return covered, [_use(goal, goals, policy) for goal in _by_urgency([rule for each in rules for rule in each])]


def _by_urgency(rules: Sequence[ActionRule]) -> list[str]:
    """A rule denies each goal that is more urgent than its own, so the more urgent rule has fewer parts."""
    ordered = sorted(rules, key=lambda rule: len(parts(rule.condition, And)))
    return list(dict.fromkeys(rule.goal for rule in ordered if rule.goal))


def _use(goal: str, goals: Mapping[Board, Mapping[int, str | None]], policy: Policy) -> GoalUse:
    followed = [served.get(policy[board]) == goal for board, served in goals.items() if goal in served.values()]
    return GoalUse(goal, len(followed) / len(goals), fmean(followed) if followed else None)
