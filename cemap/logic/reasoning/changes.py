"""Answers "why not?": the fewest observations to add or reverse so that the target follows without contradiction.

An implicit hitting-set search. A second solver proposes a set of observations within a budget of changes. A proposal
that contradicts itself forbids its core. One that leaves room for a counterexample is grown into a full description of
that counterexample, and every later proposal must differ from it. The budget rises until proposals succeed.
"""

from collections.abc import Iterator, Sequence

from pysat.card import ITotalizer
from pysat.solvers import MinisatGH

from cemap.logic.reasoning.cores import Test
from cemap.logic.reasoning.effort import Effort
from cemap.logic.reasoning.inclusions import inclusions
from cemap.logic.syntax import Axiom, Class, Concept, Restriction, statements, top

MOST_CHANGES = 10


class Conditions:
    """Which statements occur in the conditions for which others."""

    def __init__(self, axioms: Sequence[Axiom]) -> None:
        self._conditions: dict[Concept, list[Concept]] = {}
        self._defined: set[Concept] = set()
        for axiom in axioms:
            for sub, sup in (
                inclusions(axiom) if axiom.kind in ("SubClassOf", "EquivalentTo", "DisjointUnionOf") else ()
            ):
                for part in statements(sup):
                    self._conditions.setdefault(part, []).extend(statements(sub))
                    if not isinstance(sub, Class):
                        self._defined.add(part)

    def observable(self, target: Concept) -> Iterator[Concept]:
        """The restrictions, and the classes without a definition, that bear on `target`, the nearest first."""
        found = list(dict.fromkeys(statements(target)))
        seen = set(found)
        for concept in found:
            qualified = isinstance(concept, Restriction) and concept.filler != top(concept.property)
            if concept != target and (qualified or concept not in self._defined):
                yield concept
            for condition in self._conditions.get(concept, ()):
                if condition not in seen:
                    seen.add(condition)
                    found.append(condition)


def smallest_changes(
    observed: Sequence[int], others: Sequence[int], target: int, test: Test, effort: Effort
) -> Iterator[list[int]]:
    """Each result lists new literals: negations of `observed` ones, and `others`."""
    options = [literal for atom in dict.fromkeys(map(abs, (*observed, *others))) for literal in (atom, -atom)]
    allowed = {*others, *(-literal for literal in observed)} - {target, -target}
    options = [literal for literal in options if literal in observed or literal in allowed]
    picked = {literal: number for number, literal in enumerate(options, 1)}
    changes = [picked[literal] for literal in options if literal not in observed]
    if not changes:
        return
    solver = MinisatGH()
    solver.set_phases([-variable for variable in picked.values()])
    for literal in observed:
        solver.add_clause([picked[side] for side in (literal, -literal) if side in picked])
    with ITotalizer(changes, ubound=MOST_CHANGES, top_id=len(picked)) as total:
        solver.append_formula(total.cnf.clauses)
        exceeds, size = list(total.rhs), total.top_id
    for budget in range(1, min(MOST_CHANGES, len(changes)) + 1):
        succeeded = False
        while effort.solve(solver, [-more for more in exceeds[budget : budget + 1]], size):
            model = set(solver.get_model())
            proposal = [literal for literal in options if picked[literal] in model]
            if (core := test(proposal)) is not None:
                solver.add_clause([-picked[literal] for literal in proposal if literal in core])
            elif test([*proposal, -target]) is None:
                counterexample = _grown([*proposal, -target], options, test)
                solver.add_clause([picked[literal] for literal in options if literal not in counterexample])
            else:
                succeeded = True
                new = [literal for literal in proposal if literal not in observed]
                solver.add_clause([-picked[literal] for literal in new])
                yield new
        if succeeded:
            return


def _grown(literals: list[int], options: Sequence[int], test: Test) -> set[int]:
    for literal in options:
        if literal not in literals and -literal not in literals:
            if test([*literals, literal]) is None:
                literals.append(literal)
            elif -literal in options:
                literals.append(-literal)
    return set(literals)
