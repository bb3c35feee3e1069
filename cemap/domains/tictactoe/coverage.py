"""What an ontology justifies over all positions, given the true board. No mapper has a part in these figures."""

from dataclasses import dataclass
from statistics import fmean

from cemap.domains.tictactoe.agent import Policy
from cemap.domains.tictactoe.concepts import ACTIONS, MARKS, labels
from cemap.domains.tictactoe.game import best_moves, moves, positions
from cemap.logic import Observation, Ontology, Reasoner


@dataclass(frozen=True)
class Coverage:
    moves: int  # legal ones, pooled over the positions
    chance: float  # the share of them that is justified
    blunders: int  # those that are not minimax-optimal
    blunders_justified: float
    justified: float  # of the policy's own moves


def coverage(ontology: Ontology, policy: Policy) -> Coverage:
    reasoner, concepts = Reasoner(ontology), {name: ontology.parse(name) for name in (*MARKS, *ACTIONS)}
    justified = {}
    for board in positions():
        truth = labels(board)
        facts = [Observation(concepts[mark], bool(truth[mark])) for mark in MARKS]
        for cell in moves(board):
            justified[board, cell] = reasoner.verdict(facts, concepts[ACTIONS[cell]]) == "entailed"
    blunders = [holds for (board, cell), holds in justified.items() if cell not in best_moves(board)]
    own = fmean(justified[move] for move in policy.items())
    return Coverage(len(justified), fmean(justified.values()), len(blunders), fmean(blunders), own)
