"""A reason in a sentence or two. The whole proof is in its steps."""

from collections.abc import Sequence

from cemap.explain.explanation import Reason
from cemap.explain.reasons.knowledge import Knowledge
from cemap.logic import Justification, Observation, Ontology, phrase
from cemap.logic.english.phrases import statement
from cemap.logic.english.proofs import narrate
from cemap.logic.syntax import asserted
from cemap.rules.learning.record import Record

MOST_WORDS = 45  # in a proof that is told in full
MOST_OBSERVATIONS = 10  # that are named


def summary(
    ontology: Ontology,
    proof: Justification,
    observations: Sequence[Observation],
    conclusion: Observation,
    assumed: Sequence[Observation],
    reason: Reason,
) -> str:
    """`assumed` is what the proof takes as given."""
    is_plain = not reason.rules and not reason.assumptions
    if is_plain and proof.text.count(". ") < 2 and len(proof.text.split()) <= MOST_WORDS:
        return proof.text
    named = sorted(observations, key=lambda each: not each.holds)[:MOST_OBSERVATIONS]
    opening = narrate(ontology, list(map(asserted, named)), (), asserted(conclusion)).removesuffix(".")
    if others := len(observations) - len(named):
        opening += f", with {others} more observation{'s' * (others > 1)}"
    if assumed:
        opening += f" (assuming that {statement(ontology, assumed)})"
    if reason.rules:
        return f"{opening}. {_exceptions(reason)}"
    last = proof.steps[-1].text if len(proof.steps) > 1 else ""
    return f"{opening}. {last}" if last and len(f"{opening} {last}".split()) <= MOST_WORDS else f"{opening}."


def _exceptions(reason: Reason) -> str:
    is_learned = any(rule.source == "learned" for rule in reason.rules)
    source = "That is a learned rule" if is_learned else "That rests on a soft axiom"
    if reason.precision is None:
        return f"{source}, which no held-out input has tested."
    return f"{source}: the network says so for {reason.precision:.0%} of such inputs ({reason.support:,} held out)."


def rule_lines(knowledge: Knowledge, record: Record | None) -> list[str]:
    """Each rule in English, with its precision on the record: by output, and the commonest first."""
    lines = []
    for rule in knowledge.rules:
        right, support = record.measure(rule.literals, rule.unit, rule.holds) if record else (0, 0)
        facts = sorted(knowledge.hard.observations(rule.held, rule.subset), key=lambda each: not each.holds)
        condition = statement(knowledge.ontology, facts)
        output = phrase(knowledge.ontology, Observation(knowledge.targets[rule.unit], rule.holds))
        measured = f"{right / support:.0%} of {support:,} held out" if support else "untested"
        lines.append((rule.unit, not rule.holds, -support, f"If {condition}, it {output} ({measured})."))
    return [line for *_, line in sorted(lines)]
