"""What a rebase and a fix share: one kept change ends them, and the gain on the base must hold."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

from ...judge.diff import Diff, Refusal
from ...judge.judge import REFUSALS, ScoredCommit, Verdict
from ...judge.noise.models import Effect
from ...judge.preflight import baseline
from ...records import Result, Round, StopReason
from ...text import listing
from ..brief import Brief
from ..build.judging import BuildJudge
from ..checkpoints import Ended
from ..coder import Candidate
from ..confirm import Confirmation
from ..context import Outcome, RunContext
from .base import Start
from .improve import Improve

DONE = Ended(reason=StopReason.ROUNDS, message="")


@dataclass(frozen=True)
class Repair:
    run: RunContext
    original: Improve  # the kind of run that made the pull request
    earlier: Result  # as the pull request shows it now

    @cached_property
    def base(self) -> ScoredCommit:
        return baseline(self.run.judge, self.run.plan.base)

    def start(self) -> Start:
        self.run.judge.guard(self.run.plan.base)  # a project that can't be tested costs nothing
        return Start(self.base)

    def resume_at(self, head: str, start: Start) -> ScoredCommit:
        """The broken branch is not measured: the score to beat is the base's."""
        return ScoredCommit(head, start.base.score)

    def ending(self, best: ScoredCommit, rounds: list[Round]) -> Ended | None:
        return DONE if any(round.kept for round in rounds) else None

    def brief_with(self, asked: str) -> Brief:
        briefing = self.original.briefing
        return Brief(briefing.stable, asked, system="prompts/repair/coder.md", wants_ideas=False)

    def judge(self, best: ScoredCommit, commit: str) -> Verdict:
        judge, found = self.run.judge, None
        whole = judge.diff(self.base.commit, commit)
        try:
            judge.admit(diff := judge.diff(best.commit, commit))
            self.admit(diff)
            check = partial(judge.check_reading, whole)
            found = judge.eval_runner.compare(self.base.commit, commit, self.base.score, check)
            if found.outcome is not Effect.BETTER:
                raise Refusal("no gain is left with it", judge.reading(commit).output)
            self._require_as_complete(commit)
            return Verdict(True, "the gain and the guards hold", found, guards=judge.audit(whole))
        except REFUSALS as refusal:
            reason, _, details = str(refusal).partition("\n")
            return Verdict(False, reason, found, getattr(refusal, "output", details))

    def admit(self, diff: Diff) -> None:
        """Raises Refusal for a change that this kind of repair does not allow."""

    def _require_as_complete(self, commit: str) -> None:
        """A build must pass as many checks as it did."""
        judge, before = self.run.judge, self.earlier.final or 0
        if self.run.plan.agent.builds and (reading := judge.reading(commit)).score < before:
            raise Refusal(f"checks fail: {listing(list(reading.failing))}", reading.output)
        if isinstance(judge, BuildJudge) and before >= 1 and (fault := judge.final_fault(commit)):
            raise fault

    def supervised(
        self, round: Round, earlier: list[Round], best: ScoredCommit, candidate: Candidate
    ) -> Round:
        return round

    def report_progress(self, best: ScoredCommit) -> None:
        """The pull request shows a build's checks once the result is published."""

    @cached_property
    def confirmation(self) -> Confirmation:
        return self.original.confirmation(self.original.briefing.task)

    def confirmed(self, outcome: Outcome, confirmation: Confirmation) -> Result:
        """The branch, measured afresh."""
        if outcome.head == self.run.plan.base or outcome.reason is StopReason.CANCELLED:
            outcome = replace(outcome, base=None)
        else:
            with self.run.stop.allowed():
                outcome = replace(outcome, base=self.base)
        return confirmation.result(outcome)

    def unchanged(self, outcome: Outcome) -> Result:
        """A result that delivers nothing."""
        nothing = replace(outcome, base=None, head=self.run.plan.base)
        return self.confirmation.result(nothing).replace(message=outcome.message)
