"""Measuring a pull request again on today's base."""

from dataclasses import dataclass, replace

from ...judge.preflight import baseline
from ...records import Result, StopReason
from ...text import change
from ..context import Outcome
from .revise import Revise


@dataclass(frozen=True)
class Rebase(Revise):
    def result(self, outcome: Outcome) -> Result:
        confirmation = self.original.confirmation(self.original.briefing.task)
        # A replay changes nothing that the reviewer read.
        result = replace(confirmation, reviewers=[]).result(self._with_base(outcome))
        if not (result := result.reviewed(self.earlier.review)).branch:
            return result
        was, now = (change(each.baseline, each.final) for each in (self.earlier, result))
        said = f"On the earlier base the change was {was}. Now it is {now}."
        return result.replace(message=f"{said} {result.message}".strip())

    def _with_base(self, outcome: Outcome) -> Outcome:
        base = self.run.plan.base
        if outcome.head == base or outcome.reason is StopReason.CANCELLED:
            return replace(outcome, base=None)
        with self.run.stop.allowed():
            return replace(outcome, base=outcome.base or baseline(self.run.judge, base))
