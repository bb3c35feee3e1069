"""Tells the steps of a proof in English: the conclusion and the observations first, then how they connect."""

from collections.abc import Sequence

from cemap.logic import words
from cemap.logic.inclusions import property_inclusions
from cemap.logic.ontology import Ontology
from cemap.logic.phrases import Phrases
from cemap.logic.pruning import Rule
from cemap.logic.steps import Step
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
    negation,
    statements,
)
from cemap.logic.words import capitalised, listed, with_article

_CLAUSES_PER_SENTENCE = 3


def narrate(ontology: Ontology, facts: Sequence[Concept], steps: Sequence[Step], goal: Concept) -> str:
    """`goal` is Nothing for a contradiction."""
    teller = _Teller(ontology, facts, steps)
    sentences = [teller.opening(goal), *teller.argument()]
    return " ".join(f"{capitalised(sentence)}." for sentence in sentences)


class _Teller:
    def __init__(self, ontology: Ontology, facts: Sequence[Concept], steps: Sequence[Step]) -> None:
        self.names, self.phrases = ontology.names, Phrases(ontology)
        self.steps = [step for step in steps if step.rules]
        used = [premise for step in steps for premise in step.premises if premise in facts]
        self.facts = tuple(dict.fromkeys([*used, *facts]))

    def it(self, facts: Sequence[Concept]) -> str:
        return f"it {self.phrases.predicate(all_of(tuple(facts)))}"

    def opening(self, goal: Concept) -> str:
        if goal == NOTHING:
            return f"it cannot be true that {self.it(self.facts)}" if self.facts else "nothing at all can exist"
        verdict = self.it([goal])
        if isinstance(goal, Class) and verdict.startswith("it is "):
            verdict = words.without_article(verdict.removeprefix("it is "))
        elif isinstance(negation(goal), Class):
            verdict = verdict.removeprefix("it is ")
        return f"{verdict}, because {self.it(self.facts)}" if self.facts else f"{verdict}, whatever is observed"

    def argument(self) -> list[str]:
        sentences: list[list[str]] = []
        unused, latest = set(self.facts), set(self.facts)  # what "that" can refer to
        index = 0
        while index < len(self.steps):
            group = self.ruled_out(index, unused) or [self.steps[index]]
            step, index = group[0], index + len(group)
            premises = {premise for member in group for premise in member.premises}
            last = index == len(self.steps)
            continues = bool(sentences) and premises == latest
            if len(group) > 1:
                kinds = [with_article(self.phrases.noun(member.rules[0].sub) or "") for member in group]
                sentences.append([f"that rules out {listed(kinds)}"])
            elif continues and last and self.exhausts(step) and sentences[-1][0].startswith("that rules out"):
                sentences[-1].append(self.hedged(step.rules[0], f"{self.subject(step.rules[0].sub)} is one of these"))
            elif _defines(step) and (made := self.phrases.predicate(step.results[0])).startswith("is "):
                if premises == latest:
                    sentences.append([f"that makes it {made.removeprefix('is ')}"])
                else:
                    sentences.append([f"since {self.it(step.premises)}, it {made}"])
            elif (
                continues
                and _links(step)
                and len(sentences[-1]) < _CLAUSES_PER_SENTENCE
                and ", so " not in sentences[-1][-1]
            ):
                sentences[-1].append(self.rule(step.rules[0], step))
            else:
                sentences += self.spelled_out(step, last)
            latest = {result for member in group for result in member.results}
            unused = (unused - premises) | latest
        return [listed(clauses, comma=True) for clauses in sentences]

    def ruled_out(self, index: int, unused: set[Concept]) -> list[Step]:
        """The run of steps that each rule out a kind by what it needs, if "that" can stand for their premises."""
        group = []
        for step in self.steps[index:-1]:
            (rule, *others), (result, *more) = step.rules, step.results
            if others or more or result != Not(rule.sub) or not self.phrases.noun(rule.sub) or rule.axiom.assumed:
                break
            if not all(
                isinstance(premise, Not | Restriction) and premise not in _results(group) for premise in step.premises
            ):
                break
            group.append(step)
        covered = {premise for step in group for premise in step.premises}
        return group if len(group) > 1 and covered >= unused else []

    def exhausts(self, step: Step) -> bool:
        (rule, *others) = step.rules
        return not others and rule.sup == any_of(tuple(map(negation, step.premises)))

    def spelled_out(self, step: Step, last: bool) -> list[list[str]]:
        clauses = list(dict.fromkeys(self.rule(rule, step) for rule in step.rules))
        if step.results == (NOTHING,) and self.facts:
            clauses[0] = f"but {clauses[0]}"
        per_sentence = 1 if any("," in clause for clause in clauses) else _CLAUSES_PER_SENTENCE
        sentences = [clauses[start : start + per_sentence] for start in range(0, len(clauses), per_sentence)]
        if not last and not _links(step):
            if len(clauses) == 1:
                sentences[-1][-1] += f", so {self.it(step.results)}"
            else:
                sentences.append([f"so {self.it(step.results)}"])
        return sentences

    def rule(self, rule: Rule, step: Step) -> str:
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
        return self.hedged(rule, f"{subject}{',' if ',' in subject else ''} {self.phrases.predicate(sup)}")

    def reads_better_reversed(self, first: Concept, second: Concept, step: Step) -> bool:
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
        if restriction.quantifier == "max":
            return f"nothing {self.phrases.predicate(Not(restriction))}"
        owned = f"every {role}" if role else f"whatever a thing {verb}"
        return f"{owned} {self.phrases.predicate(restriction.filler)}"

    def property_rule(self, rule: Rule) -> str:
        def relates(property: Property, thing: str) -> str:
            verb, role = words.relation(property, self.names)
            return f"{verb} {thing}" + (f" as {with_article(role)}" if role else "")

        pairs = property_inclusions(rule.axiom)
        if len(pairs) == 1:
            return f"anything that {relates(pairs[0][0], 'something')} also {relates(pairs[0][1], 'it')}"
        if pairs:
            names = dict.fromkeys(f"'{words.words(property, self.names)}'" for property, _ in pairs)
            return f"{listed(list(names))} mean the same"
        (chained,) = (operand for operand in rule.axiom.operands if isinstance(operand, Property))
        first, second, third = (relates(chained, thing) for thing in ("a second", "a third", "the third"))
        return f"if one thing {first}, which {second}, then the first {third}"

    @staticmethod
    def hedged(rule: Rule, clause: str) -> str:
        return f"we assume that {clause}" if rule.axiom.assumed else clause


def _results(steps: Sequence[Step]) -> set[Concept]:
    return {result for step in steps for result in step.results}


def _defines(step: Step) -> bool:
    """Whether the premises are, word for word, a sufficient condition for a named class."""
    (rule, *others) = step.rules
    if others or not isinstance(rule.sup, Class) or step.results != (rule.sup,) or rule.sup == NOTHING:
        return False
    conditions = {part for premise in step.premises for part in statements(premise)}
    plain = isinstance(rule.sub, Class | OneOf) or rule.axiom.kind == "Domain"
    return not plain and conditions == set(statements(rule.sub))


def _links(step: Step) -> bool:
    """Whether the step reads "every A is a B", or "no A is a B", of an A just mentioned: its result goes unsaid."""
    (rule, *others) = step.rules
    if others or len(step.premises) != 1 or not isinstance(step.premises[0], Class):
        return False
    return step.results != (NOTHING,) and (rule.sub == step.premises[0] or rule.sup == Not(step.premises[0]))
