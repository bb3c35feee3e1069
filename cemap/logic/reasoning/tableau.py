"""Decides whether one thing can satisfy some literals, under a chosen subset of the axioms.

A SAT-based tableau for SHQ with inverses and chains, after Giunchiglia and Sebastiani's KSAT. The solver proposes a
description of the thing. The restrictions which that description relies on are then checked by searching for the
related things, recursively, on the same solver. If they cannot exist, the reason becomes a clause with the selectors
of the axioms involved, so it holds for every later question, and the solver is asked again.

A description that is still being checked may stand in for a related thing, which ends cycles. Results that lean on
such a description stay provisional until it is confirmed.
"""

from collections import deque
from collections.abc import Collection, Iterable, Sequence

from cemap.logic import limits
from cemap.logic.reasoning import counting
from cemap.logic.reasoning.counting import Bound, Core, Witness
from cemap.logic.reasoning.effort import Effort, OutOfEffort
from cemap.logic.reasoning.encoding import TRUE, Encoding
from cemap.logic.syntax import Axiom

Selectors = frozenset[int]

_WITNESSES_PER_LITERAL = 12
_SPARE_VARIABLES = 1_000  # for expressions that occur only in questions; each one slows every solve
_MEMORY = 400_000  # literals held in caches and learned clauses


class Tableau:
    def __init__(self, axioms: Sequence[Axiom]) -> None:
        self.encoding = Encoding(axioms)
        self.everything: Selectors = frozenset(self.encoding.selectors)
        self.axiom_of = dict(zip(self.encoding.selectors, axioms, strict=True))
        self.known, self.literal = self.encoding.known, self.encoding.literal
        self.effort = Effort()
        self._initial_size = self.encoding.size
        self._remembered = 0
        self._interrupted = False
        self._witnesses: dict[int, deque[tuple[Selectors, Witness]]] = {}  # by the first literal asked for
        self._satisfiable: dict[frozenset[int], deque[Selectors]] = {}  # the restrictions of one family
        self._provisional: list[tuple[int, Selectors, Witness]] = []
        self._leaned = 0  # how often a provisional witness was used

    @property
    def worn(self) -> bool:
        """Whether questions have left so much behind that a fresh tableau should replace this one."""
        grown = max(self.encoding.size - self._initial_size, len(self.encoding.known))
        full = self._remembered > _MEMORY + 100 * self._initial_size
        return self._interrupted or full or grown > _SPARE_VARIABLES + self._initial_size

    def core(self, literals: Sequence[int], axioms: Selectors) -> Core | None:
        """None if the literals can all be true. Otherwise some of them and of `axioms` that cannot."""
        try:
            outcome = self._search(list(literals), axioms, 0)
            for entry in self._provisional:
                self._keep(*entry)
        except KeyboardInterrupt:
            self._interrupted = True  # the solver may have been stopped anywhere
            raise
        finally:
            self._provisional.clear()
        return outcome if isinstance(outcome, list) else None

    def _search(self, label: list[int], axioms: Selectors, depth: int) -> Witness | Core:
        encoding, key = self.encoding, label[0] if label else 0
        if depth:
            if known := self._recall(label, axioms):
                return known
            if depth > limits.CHAIN_LENGTH:
                raise OutOfEffort
            encoding.watched.update(literal for literal in label if literal not in encoding.modal)
        start, leaned = len(self._provisional), self._leaned
        assumptions = [*axioms, *label]
        while self.effort.solve(encoding.solver, assumptions, encoding.size):
            model = set(encoding.solver.get_model())
            needed = self._needed(label, axioms, model)
            witness = frozenset(needed.union(encoding.watched & model, label) if depth else label)
            if depth:
                self._provisional.append((key, axioms, witness))
            lemma = self._check_restrictions(needed, axioms, depth)
            if lemma is None:
                if depth and self._leaned == leaned:
                    self._keep(*self._provisional.pop())
                return witness
            del self._provisional[start:]
            self._remembered += len(lemma) + 8
            encoding.solver.add_clause([-literal for literal in set(lemma)])
        return encoding.solver.get_core() or []

    def _recall(self, label: list[int], axioms: Selectors) -> Witness | None:
        self.effort.spend(3 + len(self._provisional) // 8)
        for valid_under, witness in self._witnesses.get(label[0], ()):
            if witness.issuperset(label) and (axioms is valid_under or axioms <= valid_under):
                return witness
        for _, valid_under, witness in self._provisional:
            if valid_under is axioms and witness.issuperset(label):
                self._leaned += 1
                return witness
        return None

    def _keep(self, key: int, axioms: Selectors, witness: Witness) -> None:
        kept = self._witnesses.setdefault(key, deque(maxlen=_WITNESSES_PER_LITERAL))
        if len(kept) < _WITNESSES_PER_LITERAL:
            self._remembered += len(witness) + (0 if axioms is self.everything else len(axioms))
        kept.appendleft((axioms, witness))

    def _needed(self, label: Iterable[int], axioms: Selectors, model: set[int]) -> set[int]:
        """The modal literals that make the label and the axioms true in this model. The others may be ignored."""
        encoding = self.encoding
        modal, gates, demands = encoding.modal, encoding.gates, encoding.demands
        needed: set[int] = set()
        pending = [literal for literal in label if literal in modal]
        unmet = model.isdisjoint
        choices = [
            options for selector, plain, options in demands if unmet(plain) and (selector in axioms or selector == TRUE)
        ]
        while pending or choices:
            if pending:
                literal = pending.pop()
            else:
                options = choices.pop()
                if not needed.isdisjoint(options):
                    continue
                for literal in options:
                    if literal in model:
                        break
            if literal in needed or literal not in modal:
                continue
            needed.add(literal)
            if literal not in gates:
                for guards, further in encoding.propagated.get(literal, ()):
                    if model.issuperset(guards):
                        pending.append(further)
            elif literal > 0:
                pending += gates[literal]
            else:
                choices.append(gates[literal])
        self.effort.spend(len(needed))
        return needed

    def _check_restrictions(self, needed: set[int], axioms: Selectors, depth: int) -> Core | None:
        restrictions = self.encoding.restrictions
        families: dict[int, list[int]] = {}
        for literal in needed:
            if literal in restrictions:
                families.setdefault(restrictions[literal].family, []).append(literal)
        if not families:
            return None
        for literal in needed:
            if -literal in restrictions and (family := families.get(restrictions[-literal].family)):
                family.append(literal)
        for literals in families.values():
            key, leaned = frozenset(literals), self._leaned
            if any(axioms is known or axioms <= known for known in self._satisfiable.get(key, ())):
                continue
            if (lemma := self._check_family(literals, axioms, depth)) is not None:
                return lemma
            if self._leaned == leaned:
                self._remembered += len(key) + 40 + (0 if axioms is self.everything else len(axioms))
                self._satisfiable.setdefault(key, deque(maxlen=_WITNESSES_PER_LITERAL)).append(axioms)
        return None

    def _check_family(self, literals: Collection[int], axioms: Selectors, depth: int) -> Core | None:
        mins, maxes = [], []
        of_all: dict[int, int] = {}  # what every related thing must be, and the `only` literal that says so
        for literal in literals:
            restriction = self.encoding.restrictions[abs(literal)]
            if literal > 0:
                mins.append(Bound(restriction.count, restriction.member, (literal,)))
            elif restriction.count > 1:
                maxes.append(Bound(restriction.count - 1, restriction.member, (literal,)))
            else:
                of_all[-restriction.member] = literal
        if restriction.is_data:
            axioms = axioms & self.encoding.data_selectors

        def search(label: list[int]) -> Witness | Core:
            outcome = self._search([*label, *of_all], axioms, depth + 1)
            if isinstance(outcome, list):
                return [literal if literal in label else of_all.get(literal, literal) for literal in outcome]
            return outcome

        for bound in mins:
            if isinstance(outcome := search([bound.member]), list):
                return [*bound.cause, *(literal for literal in outcome if literal != bound.member)]
        if not maxes and all(bound.number == 1 for bound in mins):
            return None
        return counting.count(mins, maxes, self.encoding.capacity, search, self.effort)
