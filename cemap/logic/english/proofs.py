"""Tells the steps of a proof in English: the conclusion and the observations first, then how they connect."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from cemap.logic.english import words
from cemap.logic.english.gathering import Alike, Apart, Point, Unlike, gathered
from cemap.logic.english.phrases import CLASSED, Phrases
from cemap.logic.english.pruning import UsedAxiom
from cemap.logic.english.steps import Inference
from cemap.logic.english.words import capitalised, listed, with_article
from cemap.logic.names import is_output
from cemap.logic.ontology import Ontology
from cemap.logic.reasoning.inclusions import property_chain, property_inclusions
from cemap.logic.syntax import (
    NOTHING,
    THING,
    And,
    Class,
    Concept,
    Not,
    OneOf,
    Property,
    Restriction,
    all_of,
    any_of,
    inverse,
    negation,
    statements,
)

_CLAUSES_PER_SENTENCE = 3


def narrate(ontology: Ontology, facts: Sequence[Concept], steps: Sequence[Inference], goal: Concept) -> str:
    """`goal` is Nothing for a contradiction."""
    teller = _Teller(ontology, facts, steps, goal)
    sentences = [teller.opening(), *teller.argument()]
    return " ".join(f"{capitalised(sentence)}." for sentence in sentences)


def state(ontology: Ontology, step: Inference) -> str:
    """One step by itself, without its rules."""
    it = Phrases(ontology).statement
    if step.supposed:
        return f"Suppose {it(step.results)}."
    if step.results == (NOTHING,):
        return f"It cannot be true that {it(step.premises)}." if step.premises else "Nothing at all can exist."
    return f"Since {it(step.premises)}, {it(step.results)}." if step.premises else f"In any case {it(step.results)}."


class _Teller:
    def __init__(self, ontology: Ontology, facts: Sequence[Concept], steps: Sequence[Inference], goal: Concept) -> None:
        self.names, self.phrases, self.goal = ontology.names, Phrases(ontology), goal
        self.steps = _merged([step for step in steps if step.rules or step.supposed])
        self.sentences: list[list[str]] = []  # each is a list of clauses
        used = [premise for step in steps for premise in step.premises if premise in facts]
        self.facts = tuple(dict.fromkeys([*used, *facts]))

    def it(self, facts: Sequence[Concept]) -> str:
        return self.phrases.statement(facts)

    def opening(self) -> str:
        goal = self.goal
        if goal == NOTHING:
            return f"it cannot be true that {self.it(self.facts)}" if self.facts else "nothing at all can exist"
        verdict = self.it([goal])
        if isinstance(goal, Class) and verdict.startswith("it is "):
            verdict = verdict.removeprefix("it is ").removeprefix(CLASSED)
            verdict = verdict if is_output(goal) else words.without_article(verdict)
        elif isinstance(negation(goal), Class):
            verdict = verdict.removeprefix("it is ")
        return f"{verdict}, because {self.it(self.facts)}" if self.facts else f"{verdict}, whatever is observed"

    def argument(self) -> list[str]:
        unused, latest = set(self.facts), set(self.facts)  # what "that" can stand for
        for group in self.grouped():
            premises = {premise for step in group for premise in step.premises}
            if len(group) > 1:
                self.rule_out(group, premises >= unused - {step.results[0] for step in self.steps if step.supposed})
            else:
                self.tell(group[0], follows_on=premises == latest)
            latest = {result for step in group for result in step.results}
            unused = (unused - premises) | latest
        return [listed(clauses, comma=True) for clauses in self.sentences]

    def grouped(self) -> Iterator[list[Inference]]:
        """Steps that each rule out a kind, because it lacks something, are told as one."""
        for ruling_out, run in groupby(self.steps[:-1], key=self.rules_out):
            steps = list(run)
            independent = _results(steps).isdisjoint(premise for step in steps for premise in step.premises)
            yield from [steps] if ruling_out and independent else ([step] for step in steps)
        yield from ([step] for step in self.steps[-1:])

    def rules_out(self, step: Inference) -> bool:
        if len(step.rules) != 1 or step.rules[0].axiom.assumed or not self.phrases.noun(step.rules[0].sub):
            return False
        conditions = {part for premise in step.premises for part in statements(premise)}
        needs = set(statements(step.rules[0].sup))
        return step.results == (Not(step.rules[0].sub),) and conditions <= needs and not _names_only(needs)

    def rule_out(self, group: Sequence[Inference], by_everything_said: bool) -> None:
        kinds = [with_article(self.phrases.noun(step.rules[0].sub) or "") for step in group]
        if by_everything_said:
            self.sentences.append([f"that rules out {listed(kinds)}"])
        else:
            premises = list(dict.fromkeys(premise for step in group for premise in step.premises))
            self.sentences.append([f"since {self.it(premises)}, it cannot be {listed(kinds, 'or')}"])

    def tell(self, step: Inference, follows_on: bool) -> None:
        previous = self.sentences[-1] if self.sentences and follows_on else []
        last = step is self.steps[-1]
        if step.supposed:
            self.sentences.append([f"suppose {self.it(step.results)}"])
        elif last and previous and previous[0].startswith("that rules out") and self.exhausts(step):
            previous.append(self.hedged(step.rules[0], f"{self.subject(step.rules[0].sub)} is one of these"))
        elif _defines(step) and len(self.steps) > 1 and (made := self.phrases.predicate(step.results[0]))[:3] == "is ":
            told = f"that makes it {made[3:]}" if follows_on else f"since {self.it(step.premises)}, it {made}"
            self.sentences.append([told])
        elif (
            previous and _links(step) and ", so " not in previous[-1] and not previous[0].startswith(("so ", "suppose"))
        ):
            previous.append(self.rule(step.rules[0], step))
            if len(previous) > (2 if previous[0].startswith("since") else _CLAUSES_PER_SENTENCE):
                self.sentences[-1:] = previous[:-2], previous[-2:]
        else:
            self.sentences += self.spelled_out(step, last)

    def exhausts(self, step: Inference) -> bool:
        (rule, *others) = step.rules
        return not others and rule.sup == any_of(tuple(map(negation, step.premises)))

    def spelled_out(self, step: Inference, last: bool) -> list[list[str]]:
        clauses = list(dict.fromkeys(self.point(point, step) for point in gathered(step.rules, self.phrases.noun)))
        contradicts, long = step.results == (NOTHING,), len(step.rules) > _CLAUSES_PER_SENTENCE
        if contradicts and step.premises and self.sentences and not long:
            clauses[0] = f"but {clauses[0]}"
        per_sentence = 1 if any("," in clause for clause in clauses) else _CLAUSES_PER_SENTENCE
        sentences = [clauses[start : start + per_sentence] for start in range(0, len(clauses), per_sentence)]
        if last and ((step.results != (self.goal,) and len(clauses) > 1) or (contradicts and long)):
            sentences.append(["that is a contradiction"])
        elif last and long and step.rules[-1].sup != self.goal:
            sentences.append([f"so {self.it(step.results)}"])
        if not last and not _restates(step):
            if len(clauses) == 1:
                sentences[-1][-1] += f", so {self.it(step.results)}"
            else:
                sentences.append([f"so {self.it(step.results)}"])
        return sentences

    def point(self, point: Point, step: Inference) -> str:
        def nouns(kinds: Sequence[Concept]) -> list[str]:
            return [self.phrases.noun(kind) or "" for kind in kinds]

        match point:
            case Alike(kinds, sup):
                return f"every {listed(nouns(kinds))} {self.phrases.predicate(sup)}"
            case Apart(kinds):
                return f"nothing is more than one of these: {listed([*map(with_article, nouns(kinds))], 'or')}"
            case Unlike(kind, others):
                return f"{self.subject(kind, negative=True)} {self.phrases.predicate(any_of(others))}"
        return self.rule(point, step)

    def rule(self, rule: UsedAxiom, step: Inference) -> str:
        if rule.sub == rule.sup == THING:
            return self.property_rule(rule)
        sub, sup = rule.sub, rule.sup
        if isinstance(sup, Not) and self.reads_better_reversed(sub, sup.operand, step):
            sub, sup = sup.operand, Not(sub)
        if isinstance(sub, OneOf) and len(sub.members) == 1:
            return f"{self.phrases.member(sub.members[0])} {self.phrases.predicate(sup)}"
        if sub == THING and isinstance(sup, Restriction) and sup.quantifier in ("only", "max"):
            return self.universal(sup)
        if sup == NOTHING:
            return self.hedged(rule, f"nothing {self.phrases.predicate(sub)}")
        if isinstance(sup, Not) and not isinstance(sup.operand, And | Not):
            return f"{self.subject(sub, negative=True)} {self.phrases.predicate(sup.operand)}"
        subject = self.subject(sub)
        return self.hedged(
            rule, f"{subject}{',' if ', and ' in subject or ', or ' in subject else ''} {self.phrases.predicate(sup)}"
        )

    def reads_better_reversed(self, first: Concept, second: Concept, step: Inference) -> bool:
        """Of two things that exclude each other, the subject is the named one, or else the one already known."""
        ranks = [(bool(self.phrases.noun(side)), side in step.premises) for side in (first, second)]
        return first != THING and ranks[1] > ranks[0]

    def subject(self, concept: Concept, negative: bool = False) -> str:
        noun, clause = self.phrases.split(concept)
        if noun:
            head = f"{'no' if negative else 'every'} {noun}"
        else:
            head = "nothing" if negative else "everything" if clause is None else "anything"
        return head if clause is None else f"{head} that {self.phrases.predicate(clause)}"

    def universal(self, restriction: Restriction) -> str:
        """A range, or a functional property."""
        verb, role = words.relation(restriction.property, self.names)
        if restriction.quantifier == "max" or restriction.property.inverse:
            return f"nothing {self.phrases.predicate(Not(restriction))}"
        owned = f"every {role}" if role else f"whatever a thing {verb}"
        return f"{owned} {self.phrases.predicate(restriction.filler)}"

    def property_rule(self, rule: UsedAxiom) -> str:
        def relates(property: Property, thing: str) -> str:
            verb, role = words.relation(property, self.names)
            as_role = f" as {with_article(role)}" if role else ""
            return f"is something that {thing} {verb}{as_role}" if property.inverse else f"{verb} {thing}{as_role}"

        pairs = property_inclusions(rule.axiom)
        if rule.axiom.kind in ("InverseOf", "Symmetric"):
            forth, back = relates(pairs[0][0], "another"), relates(inverse(pairs[0][1]), "the first")
            return f"one thing {forth} exactly when the other {back}"
        if len(pairs) == 1:
            return f"anything that {relates(pairs[0][0], 'something')} also {relates(pairs[0][1], 'it')}"
        if pairs:
            names = dict.fromkeys(f"'{words.words(property, self.names)}'" for property, _ in pairs)
            return f"{listed(list(names))} mean the same"
        result, *links = property_chain(rule.axiom)
        things, last = (
            (["a second", "a third"], "the third") if len(links) == 2 else (["another"] * len(links), "the last")
        )
        path = ", which ".join(map(relates, links, things))
        return f"if one thing {path}, then the first {relates(result, last)}"

    @staticmethod
    def hedged(rule: UsedAxiom, clause: str) -> str:
        return f"we assume that {clause}" if rule.axiom.assumed else clause


def _results(steps: Sequence[Inference]) -> set[Concept]:
    return {result for step in steps for result in step.results}


def _restates(step: Inference) -> bool:
    """Whether the step's result is just what its rule says of its premise, and so goes without saying."""
    (rule, *others) = step.rules
    about_a_class = isinstance(rule.sub, Class) and step.premises == (rule.sub,)
    return not others and about_a_class and rule.sup == all_of(step.results)


def _merged(steps: Sequence[Inference]) -> list[Inference]:
    """Joins "every A is a B" and "every A has a C" into "every A is a B and has a C"."""

    def joinable(step: Inference) -> bool:
        return step is not steps[-1] and not step.supposed and _restates(step) and not step.rules[0].axiom.assumed

    merged: list[Inference] = []
    for step in steps:
        if merged and merged[-1].premises == step.premises and joinable(merged[-1]) and joinable(step):
            results = merged.pop().results + step.results
            step = Inference(step.premises, (replace(step.rules[0], sup=all_of(results)),), results)
        merged.append(step)
    return merged


def _names_only(concepts: Iterable[Concept]) -> bool:
    return all(isinstance(concept, Class) for concept in concepts)


def _defines(step: Inference) -> bool:
    """Whether the premises are, word for word, a sufficient condition for a named class."""
    (rule, *others) = step.rules
    if others or not isinstance(rule.sup, Class) or step.results != (rule.sup,) or rule.sup == NOTHING:
        return False
    conditions = {part for premise in step.premises for part in statements(premise)}
    plain = isinstance(rule.sub, Class | OneOf) or rule.axiom.kind == "Domain"
    return not plain and conditions == set(statements(rule.sub))


def _links(step: Inference) -> bool:
    """Whether the step reads "every A is a B", or "no A is a B", of an A just mentioned: its result goes unsaid."""
    (rule, *others) = step.rules
    if others or len(step.premises) != 1 or not isinstance(step.premises[0], Class):
        return False
    return step.results != (NOTHING,) and (rule.sub == step.premises[0] or rule.sup == Not(step.premises[0]))
