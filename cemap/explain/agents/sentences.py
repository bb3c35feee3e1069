"""The sentences about one action: why it was taken, what went wrong, and why another was not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemap.explain.agents.motives import Motive, Motives
from cemap.explain.agents.wording import Wording
from cemap.explain.explanation import Claim, Reason, Verdict
from cemap.explain.reasons.seen import Seen


@dataclass(frozen=True)
class Sentences:
    motives: Motives
    wording: Wording
    seen: Seen
    scores: np.ndarray
    ranking: Sequence[int]  # the legal actions, the highest-scoring first
    measure: str  # what the scores are

    @property
    def chosen(self) -> int:
        return self.ranking[0]

    @cached_property
    def motive(self) -> Motive | None:
        return self.motives.motive(self.seen, self.chosen)

    @cached_property
    def preferred(self) -> tuple[int, Motive] | None:
        """The highest-scoring of the other actions that a rule calls for."""
        return self.motives.preferred(self.seen, self.ranking[1:])

    def beliefs(self, reason: Reason) -> tuple[Claim, ...]:
        """The few observations that the goal rests on. The whole reason also shows that nothing is more urgent."""
        return reason.observations if self.motive is None else self._grounds(self.chosen, self.motive, reason)

    def intended(self, reason: Reason) -> str:
        rule, saw = self.motive and self.motive.rule, self.wording.saw(beliefs := self.beliefs(reason))
        how = f"{f'by {rule.name} ' if rule and rule.name else ''}it {self._did(self.chosen)}"
        if not (rule and rule.goal):
            return f"It {saw}, so {how}." if beliefs else f"It {self._did(self.chosen)}, as it does whatever it sees."
        pause = "," if ", " in saw or " not " in saw or " and no " in saw else ""
        return f"It {saw}{pause} and wanted {rule.goal}, so {how}."

    def unjustified(self, doubtful: Reason | None) -> str:
        """No motive is made up for an action that no rule calls for."""
        did = f"It {self._did(self.chosen)}"
        if self.preferred:
            other, motive = self.preferred
            saw, goal = self.wording.saw(self._grounds(other, motive)), motive.rule.goal
            return f"{did}, although it {saw}, which is a reason to {self._do(other)}{f' {goal}' if goal else ''}."
        if doubtful:
            saw = self.wording.saw(self.beliefs(doubtful))
            return f"{did}. There is a reason for that if it {saw}, but the whole of that reason is doubtful."
        return f"{did}, but nothing that it saw is a reason for that."

    def departure(self, right: bool | None) -> str:
        """Follows `unjustified`: how far it is from the rules, and whether an oracle finds fault with that."""
        if not self.preferred:
            return self.gap()
        excuse = " Yet its own choice is a right one, so this was no mistake." if right else ""
        return f"The rules prefer that, but it rated that {self._lower(self.preferred[0])}.{excuse}"

    def explored(self, action: int) -> str:
        otherwise = "done the same" if action == self.chosen else f"chosen {self._option(self.chosen)}"
        return (
            f"It {self._did(action)} because it was exploring: the action was drawn at random. "
            f"Left to itself, it would have {otherwise}."
        )

    def misread(self, wrong: Iterable[Claim]) -> str:
        imagined, missed = ([claim.concept for claim in wrong if claim.holds == side] for side in (True, False))
        slips = [f"overlooked {self.wording.things(missed)}"] if missed else []
        slips += [f"wrongly saw {self.wording.things(imagined)}"] if imagined else []
        return f"It {self._did(self.chosen)} after a misreading: it {', and '.join(slips)}."

    def mistake(self, better: Sequence[int], well_read: str | None, by_oracle: bool) -> str:
        """Without an oracle only the rules judge, and they may be what is wrong."""
        reading = f": it read {well_read} correctly and chose badly" if well_read else ""
        opening = "That" if by_oracle else "By the rules, that"
        advice = f" Better was to {self._do(better[0])}." if better else ""
        return f"{opening} was a mistake{reading}.{advice}"

    def gap(self) -> str:
        if len(self.ranking) == 1:
            return "Nothing else was allowed."
        return f"Its next choice was {self._option(self.ranking[1])}, {self._lower(self.ranking[1])}."

    def why_not(self, action: int, verdict: Verdict, against: Sequence[Reason]) -> str:
        """`verdict` is that on rejecting the action."""
        if action not in self.ranking:
            test = self.motives.rulebook.legality.get(self.motives.actions[action])
            found = self.motives.support(self.seen, test, False) if test else []
            cause = f": it {self.wording.saw([self.seen.claims[n] for n in found[0]])}" if found else ""
            return f"It was not allowed to {self._do(action)}{cause}."
        do, wanted = self._do(action), self.motive and self.motive.rule.goal
        by_urgency = self.motives.rulebook.has_several_goals
        if verdict == "contradicted":
            goal = (motive := self.motives.motive(self.seen, action)) and motive.rule.goal
            said = f"It did have a reason to {do}{f': {goal}' if goal else ''}"
        elif wanted and (lesser := self._lesser_goal(action, wanted)):
            said = f"To {do} was a way {lesser}, but it wanted first {wanted}"
        elif by_urgency and not wanted and self.preferred and (urgent := self.preferred[1].rule.goal):
            other, lesser = self.preferred[0], self._lesser_goal(action, urgent)
            said = f"The rules prefer to {self._do(other)}, {urgent}, though it rated that {self._lower(other)}. "
            said += f"To {do} was only a way {lesser}" if lesser else f"They give no reason to {do}"
        elif verdict == "justified" and not (wanted and by_urgency):
            said = f"It {self.wording.saw(against[0].observations)}, which is a reason not to {do}"
        else:
            said = f"It {f'wanted {wanted}, and ' if wanted else ''}saw no reason to {do}"
        return f"{said}. It rated that {self._lower(action)}."

    def _lesser_goal(self, action: int, urgent: str) -> str | None:
        return next((goal for goal in self.motives.goals(self.seen, action) if goal != urgent), None)

    def _grounds(self, action: int, motive: Motive, reason: Reason | None = None) -> tuple[Claim, ...]:
        """Within the reason where possible. That the action is allowed goes without saying, unless that is all."""
        ways = [tuple(self.seen.claims[number] for number in subset) for subset in motive.grounds]
        claims = next((way for way in ways if reason and set(way) <= set(reason.observations)), ways[0])
        test = self.motives.rulebook.legality.get(self.motives.actions[action])
        allowed = {
            self.seen.claims[n] for subset in (self.motives.support(self.seen, test) if test else ()) for n in subset
        }
        return tuple(claim for claim in claims if claim not in allowed) or claims

    def _lower(self, action: int) -> str:
        gap = float(self.scores[self.chosen] - self.scores[action])
        amount = f"{gap:.{2 if gap >= 0.01 else 4}f}" if gap >= 0.0001 else "less than 0.0001"
        return f"{amount} lower in {self.measure}"

    def _did(self, action: int) -> str:
        return self.wording.did(self.motives.actions[action])

    def _do(self, action: int) -> str:
        return self.wording.do(self.motives.actions[action])

    def _option(self, action: int) -> str:
        return self.wording.option(self.motives.actions[action])
