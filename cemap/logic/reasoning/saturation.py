"""Decides whether one thing can have some facts, by deriving all that follows and sharing the work between questions.

A *context* stands for any thing that has the facts in its core. Rules add further facts. Each related thing that it
demands is the context whose core is the filler and all that is sent along the property, and what that context sends
back is added in turn. This is consequence-based reasoning as in ELK, with the contexts of Kazakov's procedure for
Horn-SHIQ (2009), so that inverses work.

If no clash follows, the contexts form a model, unless a choice is open. A context then picks an option, which is the
context with that option in its core. If that one clashes, the option is denied. Of counting, only `max 1` is used:
where a `max` is exceeded the answer is `Undecided`.

Through inverses and chains, a context hears of every path that leads to it, which in the Cell Ontology gives thousands
of contexts for one class. So of what they send onwards, a `brief` saturation passes on only that which has an effect
on the related thing itself, or carries a disjointness along a transitive property. That is sound, but may miss another
effect further on. All that is sent back arrives.

Each context logs what it added and why, so the axioms behind a clash are traced only when they are asked for.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import starmap
from operator import neg
from typing import NamedTuple, TypeVar

from cemap.logic.reasoning.effort import Effort
from cemap.logic.reasoning.horn import TRUE, Grounds, Role, Rules
from cemap.logic.syntax import Axiom, Concept

V = TypeVar("V")
_NONE = frozenset[int]()
Edges = Callable[[int], Iterable[tuple[int, Grounds]]]
Trace = tuple[set[int], set[Axiom]]  # facts of a context's core, and axioms
# Takes restrictions on data values. Returns None if they can all hold, or else some that cannot, with the axioms.
DataCheck = Callable[[list[Concept]], tuple[list[Concept], list[Axiom]] | None]


class Undecided(Exception):
    """Nothing clashes, but no model was found either."""


class Cause(NamedTuple):
    """`fact` follows from `premises` and `grounds`, and from what another context derived, if there is one."""

    fact: int  # 0 for whatever the other context sent back
    premises: tuple[int, ...] = ()
    grounds: Grounds = ()
    other: "Context | None" = None
    demand: int = 0  # the fact that demands the other context, or 0 if that one is a pick


class Context:
    def __init__(self, core: frozenset[int]) -> None:
        self.core = core
        self.facts: set[int] = set()
        self.log: list[tuple[frozenset[int], Cause]] = []  # what was new at each step
        self.clash = 0  # a fact that is there with its denial
        self.demands: list[int] = []
        self.senders: list[int] = []
        self.sent: dict[tuple[Role, bool], tuple[int, frozenset[int]]] = {}  # with how many senders were counted
        self.children: dict[int, Context] = {}  # by demand
        self.heard: dict[int, tuple[Context, int]] = {}  # by demand, the child and how many facts it had then
        self.parents: list[Context] = []
        self.pick: Context | None = None
        self.queued = False


class _Cache(dict[int, V]):
    def __init__(self, make: Callable[[int], V]) -> None:
        self.make = make

    def __missing__(self, key: int) -> V:
        value = self[key] = self.make(key)
        return value


class Saturation:
    def __init__(self, rules: Rules, check_data: DataCheck, brief: bool) -> None:
        self.rules, self._check_data, self._brief = rules, check_data, brief
        self.effort = Effort()
        self.size = 0  # facts held
        self._contexts: dict[frozenset[int], Context] = {}
        self._verified: set[Context] = set()  # those that lead to a model
        self._applied = len(rules.late)
        self._unsent: dict[Context, None] = {}
        self._pending: list[Context] = []
        self._possible: set[int] = set()  # facts that some model has
        self._closures = _Cache(lambda fact: frozenset(_ways(fact, self._implied)))
        self._spreads = _Cache(self._spread)
        self._arrivals = _Cache(lambda role: _Cache(lambda sender: self._arriving(sender, role)))
        self._notable = _Cache(lambda role: _Cache(lambda sender: self._notable_among(sender, role)))
        self._common: dict[tuple[Role, bool], tuple[int, frozenset[int]]] = {}
        self._traces: dict[tuple[Context, int], Trace] = {}

    def refutation(self, facts: Collection[int]) -> Trace | None:
        """None if the facts can all be true. After OutOfEffort, this saturation must not be used again."""
        if len(facts) == 1 and self._possible.issuperset(facts):
            return None
        self._catch_up()
        root = self._context(frozenset(facts))
        self._saturate()
        while not root.clash and not self._is_model(root):
            pass
        return self._trace(root, 0) if root.clash else None

    # Deriving

    def _catch_up(self) -> None:
        """Applies the rules that questions have added since to the contexts that were there before."""
        for first, second, result in self.rules.late[self._applied :]:
            for context in [each for each in self._contexts.values() if first in each.facts and second in each.facts]:
                self._add(context, [Cause(result, (first, second))])
                self._verified.clear()
        self._applied = len(self.rules.late)

    def _context(self, core: frozenset[int]) -> Context:
        if (context := self._contexts.get(core)) is None:
            context = self._contexts[core] = Context(core)
            self._add(context, [Cause(fact) for fact in (TRUE, *sorted(core))])
        return context

    def _add(self, context: Context, causes: list[Cause]) -> None:
        """Adds the facts, and whatever the rules give from them."""
        rules, facts, joint, before = self.rules, context.facts, self.rules.joint, len(context.facts)
        for cause in causes:
            if cause.fact in facts or context.clash:
                continue
            if cause.fact:
                new = self._closures[cause.fact] - facts if facts else self._closures[cause.fact]  # shared
            elif cause.other:
                new = self._sent(cause.other, -rules.at_least[cause.demand].role) - facts
            if not new:
                continue
            context.log.append((new, cause))
            facts |= new
            if not facts.isdisjoint(map(neg, new)):
                context.clash = min(fact for fact in new if -fact in facts)
            context.demands += sorted(rules.at_least.keys() & new)
            context.senders += rules.only.keys() & new
            for fact in joint.keys() & new:
                for partner in joint[fact].keys() & facts:
                    causes += [Cause(head, (fact, partner), grounds) for head, grounds in joint[fact][partner]]
        if len(facts) > before:
            self.size += len(facts) - before
            for each in (*context.parents, context):
                self._queue(each)
        self.effort.spend(5 + 10 * len(causes) + (len(facts) - before) // 2)

    def _queue(self, context: Context) -> None:
        if not context.queued:
            context.queued = True
            self._pending.append(context)

    def _saturate(self) -> None:
        """Nothing is sent onwards until all has been sent back, so that few contexts are made only in passing."""
        while self._pending or self._unsent:
            if not self._pending:
                self._send(self._unsent.popitem()[0])
                continue
            context = self._pending.pop()
            context.queued = False
            if not context.clash:
                for demand in context.demands[len(context.children) :]:
                    self._link(context, demand, frozenset())
            if not context.clash and not context.queued:
                self._add(context, self._heard(context) + self._merged(context))
                self._unsent[context] = None

    def _heard(self, context: Context) -> list[Cause]:
        causes = []
        for demand, child in context.children.items():
            if context.heard.get(demand) != (child, len(child.facts)):
                context.heard[demand] = child, len(child.facts)
                causes.append(Cause(-TRUE if child.clash else 0, (demand,), (), child, demand))
        return causes

    def _merged(self, context: Context) -> list[Cause]:
        """With `r max 1`, what one related thing is, all are."""
        rules, causes = self.rules, []
        for limit in rules.at_most.keys() & context.facts:
            number, role, counted = rules.at_most[limit]
            for demand in context.demands if (number, counted) == (1, TRUE) else ():
                bound = rules.at_least[demand]
                if role in rules.above(bound.role):
                    fact = rules.stated(role, bound.filler) if bound.number == 1 else -TRUE
                    causes.append(Cause(fact, (limit, demand)))
        return causes

    def _link(self, context: Context, demand: int, sent: frozenset[int]) -> None:
        self._queue(context)
        child = self._context(sent | {self.rules.at_least[demand].filler})
        child.parents.append(context)
        context.children[demand] = child

    def _send(self, context: Context) -> None:
        for demand, child in context.children.items() if not context.clash else ():
            news = self._sent(context, self.rules.at_least[demand].role, self._brief) - child.facts
            self.effort.spend(5 + 2 * len(news))
            if effects := self._effects(news, child.facts) if self._brief else news:
                self._link(context, demand, child.core | effects)

    def _effects(self, news: frozenset[int], facts: set[int]) -> frozenset[int]:
        """What says something by itself, and the conditions that let a rule give something new."""
        auxiliary, joint = self.rules.auxiliary, self.rules.joint

        def fires(condition: int) -> bool:
            partners = (joint[condition].keys() & facts) | (joint[condition].keys() & news)
            return any(head not in facts for partner in partners for head, _ in joint[condition][partner])

        return frozenset(fact for fact in news if fact not in auxiliary or fact not in joint or fires(fact))

    def _sent(self, context: Context, role: Role, briefly: bool = False) -> frozenset[int]:
        """What the context sends along a property, with all that this implies."""
        counted, sent = context.sent.get((role, briefly)) or self._sent_by_all(role, briefly)
        if counted < len(context.senders):
            by_sender = (self._notable if briefly else self._arrivals)[role]
            sent = sent.union(*map(by_sender.__getitem__, context.senders[counted:]))
            context.sent[role, briefly] = len(context.senders), sent
        return sent

    def _sent_by_all(self, role: Role, briefly: bool) -> tuple[int, frozenset[int]]:
        """Every context's senders begin with those that hold of everything, such as ranges."""
        if (role, briefly) not in self._common:
            senders = self.rules.only.keys() & self._closures[TRUE]
            by_sender = (self._notable if briefly else self._arrivals)[role]
            self._common[role, briefly] = len(senders), _NONE.union(*map(by_sender.__getitem__, senders))
        return self._common[role, briefly]

    def _spread(self, sender: int) -> dict[Role, set[int]]:
        """What an `only` says along each property, once its chains are unfolded."""
        spread: dict[Role, set[int]] = {}
        for role, filler in map(self.rules.only.__getitem__, _ways(sender, self.rules.unfolded)):
            spread.setdefault(role, set()).add(filler)
        return spread

    def _arriving(self, sender: int, role: Role) -> frozenset[int]:
        spread = self._spreads[sender]
        if not (wider := spread.keys() & self.rules.above(role)):
            return _NONE
        return _NONE.union(*(self._closures[filler] for each in wider for filler in spread[each]))

    def _notable_among(self, sender: int, role: Role) -> frozenset[int]:
        """Of what arrives, that which says something, may meet a rule, carries a disjointness or fills an `only`."""
        rules, arriving = self.rules, self._arrivals[role][sender]
        if not arriving:
            return _NONE
        wider, filler = rules.only[sender]
        stated = self._closures[filler] if sender in rules.explicit and wider in rules.above(role) else _NONE
        carried = {
            each
            for each in rules.only.keys() & arriving
            if rules.only[each][0] == role and not rules.excluding.isdisjoint(self._closures[rules.only[each][1]])
        }
        return (arriving - rules.auxiliary) | (rules.joint.keys() & arriving) | stated | carried

    def _implied(self, fact: int) -> list[tuple[int, Grounds]]:
        return self.rules.implied.get(fact, [])

    # Choosing

    def _is_model(self, root: Context) -> bool:
        """Goes through the things that the root leads to, and mends each flaw. True if there was none."""
        rules, flawless = self.rules, True
        seen, pending = {root}, [root]
        while pending and not root.clash:
            start = pending.pop()
            if start in self._verified:
                continue
            while not start.clash and self._mend(self._picked(start)):
                flawless = False
                self._saturate()
            if start.clash:
                flawless = False
                continue
            children = set(self._picked(start).children.values()) - seen
            seen |= children
            pending += [child for child in self._picked(start).children.values() if child in children]
        for thing in map(self._picked, seen - self._verified if flawless else ()):
            links = ((self._picked(child), -rules.at_least[demand].role) for demand, child in thing.children.items())
            if self._crowded(thing, 0) or any(starmap(self._crowded, links)):
                raise Undecided
        for context in seen - self._verified if flawless else ():
            self._verified.add(context)
            self._possible |= self._picked(context).facts
        return flawless

    @staticmethod
    def _picked(context: Context) -> Context:
        """The last of its picks that does not clash."""
        while context.pick is not None and not context.pick.clash:
            context = context.pick
        return context

    def _mend(self, thing: Context) -> bool:
        """Takes one step towards a model. False if this thing needs none."""
        rules, facts = self.rules, thing.facts
        self.effort.spend(10 + 3 * len(thing.children))
        if (failed := thing.pick) is not None:
            (option,), thing.pick = failed.core - thing.core, None
            guilty = option in self._trace(failed, 0)[0]
            self._add(thing, [Cause(-option if guilty else -TRUE, other=failed)])
            return True
        valued = not rules.valued.isdisjoint(facts)
        if valued and (clash := self._data_clash(sorted(rules.data.keys() & facts))):
            self._add(thing, [clash])
            return True
        for choice in sorted(rules.choices.keys() & facts):
            if not any(self._is_met(option, facts, valued) for option in rules.choices[choice]):
                self._choose(thing, choice)
                return True
        for demand, child in thing.children.items():
            role = -rules.at_least[demand].role
            for fact in sorted(self._sent(picked := self._picked(child), role) - facts):
                if -fact not in facts:
                    thing.pick = self._context(thing.core | {fact})
                    return True
                sender, grounds = self._sender(picked, role, fact)
                self._add(thing, [Cause(rules.stated(-role, -sender), (-fact,), grounds)])
                return True
        return False

    def _is_met(self, option: int, facts: set[int], valued: bool) -> bool:
        """A thing is in no class, and has no values, unless its facts say so."""
        if option < 0:
            return -option not in facts
        return option in facts or (not valued and option in self.rules.data and option not in self.rules.valued)

    def _choose(self, thing: Context, choice: int) -> None:
        options = self.rules.choices[choice]
        denials = tuple(-option for option in options if -option in thing.facts)
        left = [option for option in options if -option not in thing.facts]
        if len(left) > 1:
            thing.pick = self._context(thing.core | {min(left, key=lambda fact: len(self._closures[fact]))})
        else:
            self._add(thing, [Cause(left[0] if left else -TRUE, (choice, *denials))])

    def _data_clash(self, facts: list[int]) -> Cause | None:
        concepts = [self.rules.data[fact] for fact in facts]
        if (found := self._check_data(concepts)) is None:
            return None
        return Cause(-TRUE, tuple(facts[concepts.index(concept)] for concept in found[0]), tuple(found[1]))

    def _crowded(self, thing: Context, to_parent: Role) -> bool:
        """Whether it may exceed a `max`, or have two related things that are one individual."""
        rules, things = self.rules, dict[tuple[Role, Context], int]()
        limits = rules.at_most.keys() & thing.facts
        for demand, child in thing.children.items() if limits or rules.individuals else ():
            number, role, _ = rules.at_least[demand]
            things[role, child] = max(number, things.get((role, child), 0))
        for number, role, counted in map(rules.at_most.__getitem__, limits):
            has_parent = bool(to_parent) and role in rules.above(to_parent)
            merged = rules.above(to_parent) if has_parent and (number, counted) == (1, TRUE) else ()
            total = has_parent + sum(
                copies
                for (link, child), copies in things.items()
                if role in rules.above(link) and link not in merged
                if not counted or counted in self._picked(child).facts
            )
            if total > number:
                return True
        copies = {child: number for (_, child), number in sorted(things.items(), key=lambda item: item[1])}
        named = [
            individual
            for child, number in copies.items()
            for individual in [*rules.individuals & self._picked(child).facts] * min(number, 2)
        ]
        return len(set(named)) < len(named)

    # Tracing

    def _trace(self, context: Context, goal: int) -> Trace:
        """What a fact rests on, or with 0, the clash. Nested traces go on a stack, since they may be deep."""
        stack = [(context, goal, self._tracing(context, goal))] if (context, goal) not in self._traces else []
        while stack:
            if (needed := next(stack[-1][2], None)) is None:
                stack.pop()
            elif needed not in self._traces:
                stack.append((*needed, self._tracing(*needed)))
        return self._traces[context, goal]

    def _tracing(self, context: Context, goal: int) -> Iterator[tuple[Context, int]]:
        """Yields each trace that it needs first, and ends by storing its own."""
        core, axioms = set[int](), set[Axiom]()
        pending = [goal] if goal else [context.clash, -context.clash]
        seen = set(pending)
        for fact in pending:
            self.effort.spend(10 + len(context.log) // 8)
            cause = next(cause for new, cause in context.log if fact in new)
            premises, other = list(cause.premises), cause.other
            axioms.update(cause.grounds, _grounds(cause.fact, self._implied, fact) if cause.fact else ())
            if other is None and not premises:
                core.add(cause.fact)
            elif other is not None:
                _, role, filler = self.rules.at_least[cause.demand] if cause.demand else (0, 0, 0)
                derived, grounds = (0, ()) if cause.fact else self._sender(other, -role, fact)
                yield other, derived
                given, used = self._traces[other, derived]
                senders = [self._sender(context, role, each) for each in given - {filler}] if role else []
                premises += [sender for sender, _ in senders] if role else given & context.core
                axioms.update(used, grounds, *(sent_by for _, sent_by in senders))
            pending += [premise for premise in premises if premise not in seen]
            seen.update(premises)
        self._traces[context, goal] = core - {TRUE}, axioms

    def _sender(self, context: Context, role: Role, fact: int) -> tuple[int, Grounds]:
        """The context's first `only` from which this fact arrives along the property, and the axioms on the way."""
        rules, arrivals = self.rules, self._arrivals[role]
        sender = next(each for each in context.senders if fact in arrivals[each])
        ways = [
            _grounds(sender, rules.unfolded, each) + _grounds(filler, self._implied, fact)
            for each in _ways(sender, rules.unfolded)
            for wider, filler in [rules.only[each]]
            if wider in rules.above(role) and fact in self._closures[filler]
        ]
        return sender, min(ways, key=len)


def _ways(start: int, edges: Edges, goal: int = 0) -> dict[int, tuple[int, Grounds]]:
    """The facts that `start` leads to, nearest first and no further than `goal`, each with the step before it."""
    found: dict[int, tuple[int, Grounds]] = {start: (0, ())}
    pending = [start]
    for fact in pending:
        if goal in found:
            break
        for other, grounds in edges(fact):
            if other not in found:
                found[other] = fact, grounds
                pending.append(other)
    return found


def _grounds(start: int, edges: Edges, goal: int) -> Grounds:
    """The axioms on a shortest way."""
    ways, axioms = _ways(start, edges, goal), list[Axiom]()
    while goal:
        goal, grounds = ways[goal]
        axioms += grounds
    return tuple(axioms)
