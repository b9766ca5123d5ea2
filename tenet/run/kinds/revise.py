"""Runs that change a pull request as a writer asks, and then measure all of it afresh."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

from ...judge.doubts import altered_tests
from ...judge.expectations import weakened_expectations
from ...judge.judge import REFUSALS, Judge, Ruling, Standing
from ...judge.preflight import standing
from ...judge.review import reviewers
from ...judge.revisions import as_revision
from ...judge.testfiles import test_side
from ...publish.plan import record
from ...records import Action, Plan, Result, Steer, StopReason
from ...stop import Cancelled, Stop
from ...store.ledger import Ledger, OverBudget
from ...store.memos import Memos
from ...store.runs import RunLog
from ...text import change, render
from ...workspace.git.mirror import Mirror
from ..assemble import Subject, open_judge
from ..brief.briefing import Brief, Briefing
from ..build.placing import with_checks
from ..coders.base import Attempt, Coder
from ..confirm import Delivery, Outcome
from ..events import Listener, Progress, RoundFinished
from ..host import Host
from ..round import Played
from ..run import coder_of

NO_GAIN_LEFT = "It was changed as asked, and no confirmed gain is left."


class Revision(Played):
    @cached_property
    def standing(self) -> Standing:
        """A commit that changes tests is marked, so that later runs do not refuse it."""
        kept, before = super().standing, self.best.commit
        listed = any(each.changed_tests or each.removed_tests for each in self.ruling.guards)
        diff = self.judge.diff(before, kept.commit)
        if not (listed or test_side(diff) or weakened_expectations(diff)):
            return kept
        return replace(kept, commit=as_revision(self.judge.workspace.mirror, kept.commit, before))


@dataclass(frozen=True)
class Amendment:
    """A result that is a draft and has no branch is pushed as asked, though its gain is gone."""

    log: RunLog
    plan: Plan
    steer: Steer
    earlier: Result
    host: Host
    listener: Listener
    stop: Stop

    def run(self, mirror: Mirror) -> Result:
        plan, log = self.plan, self.log
        mirror.unbundle(log.bundles())
        revises, memos = self.steer.action is Action.REVISE, Memos(log.lease)
        subject = Subject(plan.agent, plan.base, plan.eval_commit, may_change_tests=revises)
        with open_judge(
            subject, mirror, self.host, memos, lambda text: self.listener(Progress(text))
        ) as judge:
            result = self._result(judge, Briefing(plan, judge, [], []))
        record(log, mirror, plan, result.head)
        log.finish(result)
        return result

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.log.lease, self.log.run_id, self.plan.budget_usd)

    def _result(self, judge: Judge, briefing: Briefing) -> Result:
        plan, action = self.plan, self.steer.action
        reason, message = self._revise(judge, briefing) if plan.rounds else (StopReason.ROUNDS, "")
        rounds = self.log.rounds()
        head = next((r.commit for r in rounds if r.commit), plan.base if rounds else plan.start)
        if action is Action.REVISE and not any(round.commit for round in rounds):
            head, message = plan.base, f"The pull request is as it was. {message}".strip()
        # A replay changes nothing that the reviewer read, so it costs nothing.
        readers = (
            []
            if action is Action.REBASE
            else reviewers(plan.agent, self.host.settings, self.ledger)
        )
        task = f"{briefing.task}\n\n{self.steer.text}".strip()
        outcome = Outcome(reason, message, None, head, rounds, [*plan.notes])
        if head != plan.base and reason is not StopReason.CANCELLED:
            with self.stop.allowed():
                outcome = replace(outcome, base=standing(judge.meter, plan.base))
        result = Delivery(plan, judge, readers, task, self.ledger, self.stop).result(outcome)
        if action is Action.REBASE:
            result = result.reviewed(self.earlier.review)
        elif outcome.base and not (result.branch or result.unconfirmed):
            result = self._without_gain(judge, outcome.base, result)
        return self._compared(result)

    def _revise(self, judge: Judge, briefing: Briefing) -> tuple[StopReason, str]:
        """A second attempt sees why the first was refused."""
        coder, output = coder_of(self.plan.agent, judge, self.host, self.ledger), ""
        try:
            while len(rounds := self.log.rounds()) < self.plan.rounds:
                if any(round.commit for round in rounds):
                    break
                played = self._round(judge, briefing, coder, output)
                if played.attempt.gave_up:
                    return StopReason.GAVE_UP, "The coder gave up."
                output = played.ruling.output
        except Cancelled:
            return StopReason.CANCELLED, "The run was stopped."
        except OverBudget as over:
            return StopReason.BUDGET, str(over)
        return StopReason.ROUNDS, ""

    def _round(self, judge: Judge, briefing: Briefing, coder: Coder, output: str) -> Played:
        rounds, began, spent = self.log.rounds(), time.monotonic(), self.ledger.answered()
        with self.stop.allowed():
            judge.guard(self.plan.base)  # a project that can't be tested should cost nothing
            best = standing(judge.meter, self.plan.start, self.plan.branch)
            self.listener(Progress("The coder is revising"))
            asked = render("steer/revise.md", **self._clues(judge), rounds=rounds, output=output)
            brief = Brief(briefing.stable, asked, system="steer/coder.md")
            attempt = coder.attempt(len(rounds) + 1, best, brief)
            played = Revision(
                judge, len(rounds) + 1, best, attempt, _rule(judge, best, attempt), brief
            )
        round = played.record(self.log, self.ledger.answered() - spent, time.monotonic() - began)
        self.listener(RoundFinished(round))
        return played

    def _clues(self, judge: Judge) -> dict[str, object]:
        patch = judge.workspace.mirror.patch(self.plan.base, self.plan.start, "-M", "-U10")
        return {"text": self.steer.text, "patch": patch}

    def _without_gain(self, judge: Judge, base: Standing, result: Result) -> Result:
        plan = self.plan
        head = with_checks(judge.workspace.mirror, plan.agent, plan.eval_commit, result.head)
        try:
            with self.stop.allowed():
                guards = judge.guard(head)
                found = judge.meter.confirm(plan.base, head, base.score, lambda _: None)
        except REFUSALS as refusal:
            message = f"The pull request is as it was: with that change, {refusal}"
            return result.but(message=judge.rules.redact(message))
        figures = {"baseline": found.before, "final": found.after, "interval": found.interval}
        why = result.message.replace("Nothing is delivered", "The gain is gone")
        facts = {"head": head, "guards": guards, "message": why}
        tests = tuple(altered_tests(judge, plan.base, head, guards))
        return result.but(**figures, **facts, changed_tests=tests).as_draft(NO_GAIN_LEFT)

    def _compared(self, result: Result) -> Result:
        if not (result.branch or result.draft):
            return result
        was, now = (change(each.baseline, each.final) for each in (self.earlier, result))
        said = f"Before /tenet {self.steer.action} the change was {was}. Now it is {now}."
        return result.but(message=f"{said} {result.message}".strip())


def _rule(judge: Judge, best: Standing, attempt: Attempt) -> Ruling:
    """The rules and the guards decide. The score is only reported."""
    if (commit := attempt.draft.commit) is None:
        return Ruling(False, attempt.draft.fault, output=attempt.output)
    try:
        judge.admit(judge.diff(best.commit, commit))
        guards = judge.guard(commit)
        found = judge.meter.compare(best.commit, commit, best.score, lambda _: None)
    except REFUSALS as refusal:
        return Ruling(False, str(refusal), output=getattr(refusal, "output", ""))
    return Ruling(True, "revised as asked", found, guards=guards)
