"""Changing a pull request as a writer asks, and measuring all of it afresh.

`revise` plays rounds until one is kept. `drop` plays none: its plan has the change.
A result that is a draft and has no branch is pushed, though its gain is gone.
"""

from dataclasses import dataclass, replace

from ...judge.diff import REVISION_TRAILER
from ...judge.expectations import weakened_expectations
from ...judge.file_kinds import test_side
from ...judge.judge import REFUSALS, ScoredCommit, Verdict
from ...judge.preflight import baseline
from ...records import Action, RequestDetails, Result, Round, StopReason
from ...text import render
from ..brief import Brief
from ..build.placing import suite_of
from ..checkpoints import Ended
from ..coder import Candidate
from ..confirm import Confirmation, altered_tests
from ..context import Outcome, RunContext
from ..reports import is_in_diff
from .base import Start
from .improve import Improve

OLD_CHECKS = "It changes a file of checks, and was scored before the new version was taken up."
NOT_KEPT = "No change was kept."
NO_GAIN_LEFT = "The pull request was changed, and no confirmed gain is left."


@dataclass(frozen=True)
class Revise:
    run: RunContext
    original: Improve  # the kind of run that made the pull request
    steer: RequestDetails

    def start(self) -> Start:
        base = self.run.plan.base
        self.run.judge.guard(base)  # a project that can't be tested should cost nothing
        return Start(baseline(self.run.judge, base))

    def resume_at(self, head: str, start: Start) -> ScoredCommit:
        return baseline(self.run.judge, head, self.run.plan.branch)

    def ending(self, best: ScoredCommit, rounds: list[Round]) -> Ended | None:
        done = any(round.kept or _declines(round) for round in rounds)
        return Ended(reason=StopReason.ROUNDS, message="") if done else None

    def brief(self, best: ScoredCommit, rounds: list[Round], planned: int, feedback: str) -> Brief:
        plan = self.run.plan
        patch = self.run.workspace.mirror.patch(plan.base, plan.start, "-M", "-U10")
        facts = {"text": self.steer.text, "patch": patch, "rounds": rounds, "output": feedback}
        asked = render("steer/revise.md", comments=self.steer.comments, **facts)
        brief = self.original.briefing.revision(best, asked)
        return replace(brief, comments=len(self.steer.comments))

    def judge(self, best: ScoredCommit, commit: str) -> Verdict:
        """A commit that changes tests gets a trailer, so that later runs do not refuse it."""
        verdict = self.run.judge.judge_revision(best, commit)
        diff = self.run.judge.diff(best.commit, commit)
        listed = any(guard.changed_tests or guard.removed_tests for guard in verdict.guards)
        checks = self._changes_checks(diff.paths)
        if verdict.kept and (listed or checks or test_side(diff) or weakened_expectations(diff)):
            return replace(verdict, trailer=REVISION_TRAILER)
        return verdict

    def supervised(
        self, round: Round, earlier: list[Round], best: ScoredCommit, candidate: Candidate
    ) -> Round:
        diff = self.run.judge.diff(best.commit, round.commit or best.commit)
        redact = self.run.judge.rules.redact
        reports = tuple(
            report.replace(
                in_diff=report.done and is_in_diff(report, diff),
                request=redact(report.request),
                explanation=redact(report.explanation),
                line="",
            )
            for report in candidate.reports
        )
        notes = (OLD_CHECKS,) if self._changes_checks(diff.paths) else ()
        round = round.replace(reports=reports, notes=(*round.notes, *notes))
        return self.original.supervised(round, earlier, best, candidate)

    def _changes_checks(self, paths: list[str]) -> bool:
        return any(group.file in paths for group in suite_of(self.run.plan.agent).groups)

    def report_progress(self, best: ScoredCommit) -> None:
        """The pull request shows the checks once the result is published."""

    def result(self, outcome: Outcome) -> Result:
        task = f"{self.original.briefing.task}\n\n{self.steer.text}".strip()
        confirmation, outcome = self.original.confirmation(task), self._measured(outcome)
        result = confirmation.result(outcome)
        if outcome.base and not (result.branch or result.unconfirmed):
            result = self._without_gain(confirmation, outcome.base, result)
        return result

    def _measured(self, outcome: Outcome) -> Outcome:
        """Measure the base if there is something to publish, and clear its score otherwise."""
        base = self.run.plan.base
        if self.steer.action is Action.REVISE and not any(round.kept for round in outcome.rounds):
            return replace(outcome, base=None, head=base, message=outcome.message or NOT_KEPT)
        if outcome.head == base or outcome.reason is StopReason.CANCELLED:
            return replace(outcome, base=None)
        with self.run.stop.allowed():
            return replace(outcome, base=outcome.base or baseline(self.run.judge, base))

    def _without_gain(
        self, confirmation: Confirmation, base: ScoredCommit, result: Result
    ) -> Result:
        judge, head = self.run.judge, confirmation.final_commit(result.head)
        try:
            with self.run.stop.allowed():
                guards, found = judge.guard(head), judge.measure(base, head)
        except REFUSALS as refusal:
            message = f"With that change, {refusal}"
            return result.replace(message=judge.rules.redact(message))
        return result.replace(
            head=head,
            baseline=found.before,
            final=found.after,
            interval=found.interval,
            guards=guards,
            changed_tests=tuple(altered_tests(judge, base.commit, head, guards)),
            message=result.message.replace("Nothing is delivered", "The reason"),
        ).as_draft(NO_GAIN_LEFT)


def _declines(round: Round) -> bool:
    """Whether the coder changed nothing and said why, so that a second attempt would be wasted."""
    return bool(round.reports) and not (round.files or any(each.done for each in round.reports))
