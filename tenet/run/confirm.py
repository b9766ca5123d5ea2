"""After the rounds: nothing is delivered until the whole gain is confirmed against the base."""

from dataclasses import dataclass, replace

from ..config.models import Direction
from ..errors import TenetError
from ..judge.doubts import altered_tests, unexecuted_code, unmoved_holdout
from ..judge.judge import Judge, Standing
from ..judge.preflight import standing
from ..judge.refusal import Refusal
from ..judge.review import review
from ..model.client import Model
from ..publish.branch_rules import check_branch
from ..records import Plan, Result, Review, Round, StopReason
from ..stop import Cancelled, Stop
from ..store.ledger import Ledger
from ..store.runs import RunLog
from ..text import listing, number, one_line
from .build.placing import suite_of, with_checks
from .build.report import build_report
from .checkpoints import Checkpoints, Reviewed


@dataclass(frozen=True)
class Outcome:
    """How the rounds ended. `base` is None where that was before the baseline."""

    reason: StopReason
    message: str
    base: Standing | None
    head: str
    rounds: list[Round]
    notes: list[str]


class Withheld(TenetError):
    pass


@dataclass(frozen=True)
class Delivery:
    plan: Plan
    judge: Judge
    reviewers: list[Model]
    task: str
    ledger: Ledger
    stop: Stop

    def result(self, outcome: Outcome) -> Result:
        if outcome.head == self.plan.base:
            result = self._undelivered(outcome, outcome.message or "No round brought a gain.")
        elif outcome.base or any(round.commit for round in outcome.rounds):
            result = self._try_to_deliver(outcome)
        else:  # it ended before it had measured what earlier runs left
            result = self._unconfirmed(outcome, outcome.reason, outcome.message)
        return result.but(cost_usd=round(self.ledger.spent(), 6))

    def _try_to_deliver(self, outcome: Outcome) -> Result:
        try:
            with self.stop.allowed():
                result = self._confirmed(outcome)
        except Withheld as why:
            message = f"{outcome.message} Nothing is delivered: {why}.".strip()
            return self._undelivered(outcome, message)
        except Cancelled:
            if outcome.reason is not StopReason.CANCELLED:  # only a second request gives up
                return self._try_to_deliver(replace(outcome, reason=StopReason.CANCELLED))
            message = "The run was stopped before its gain was confirmed. The next run takes it up."
            return self._unconfirmed(outcome, StopReason.CANCELLED, message)
        except TenetError as error:
            return self._unconfirmed(outcome, StopReason.ERROR, str(error))
        return result.reviewed(self._review(outcome, result))

    def _confirmed(self, outcome: Outcome) -> Result:
        judge, plan = self.judge, self.plan
        head = with_checks(judge.workspace.mirror, plan.agent, plan.eval_commit, outcome.head)
        judge.workspace.progress("Confirming the whole gain against the base")
        try:
            check_branch(judge, head)
        except Refusal as refusal:
            raise Withheld(judge.rules.redact(str(refusal))) from None
        ruling = judge.confirm(outcome.base or standing(judge.meter, plan.base), head)
        if not ruling.kept or (found := ruling.comparison) is None:
            raise Withheld(f"measured afresh against the base, {ruling.reason}")
        if (held := judge.held_out(plan.base, head)) and not held.kept:
            raise Withheld(held.reason if held.comparison else "the holdout fails on the branch")
        result = self._undelivered(outcome, outcome.message).but(
            head=head,
            branch=plan.branch,
            baseline=found.before,
            final=found.after,
            interval=found.interval,
            samples=len(found.after_samples),
            holdout=held and held.comparison and (held.comparison.before, held.comparison.after),
            guards=ruling.guards,
        )
        if held and held.comparison:
            result = result.as_draft(*unmoved_holdout(judge, plan.base, found, held.comparison))
        return self._with_doubts(self._built(result) if plan.agent.builds else result)

    def _with_doubts(self, result: Result) -> Result:
        judge, base, head = self.judge, result.base, result.head
        doubts = [doubt for guard in result.guards for doubt in guard.doubts]
        doubts += unexecuted_code(judge, base, head)
        tests = altered_tests(judge, base, head, result.guards)
        return result.as_draft(*map(judge.rules.redact, doubts)).but(changed_tests=tuple(tests))

    def _built(self, result: Result) -> Result:
        report, guards = build_report(self.judge, self.plan.base, result.head)
        result = result.but(build=report, guards=guards or result.guards)
        if report.left:
            result = result.as_draft(f"The build is not complete: {listing(list(report.left))}.")
        suite, workdir = suite_of(self.plan.agent), self.plan.agent.workspace.workdir
        # The agent file is in no commit, but the checks are in this one.
        if commands := [suite.command(group.file, workdir) for group in suite.groups]:
            return result.but(reproduce="\n".join([f"git checkout {result.head[:12]}", *commands]))
        return result

    def _review(self, outcome: Outcome, result: Result) -> Review | None:
        if not self.reviewers:
            return None
        saved = Checkpoints(RunLog(self.ledger.lease, self.ledger.run_id))
        if (done := saved.get(Reviewed)) and done.head == outcome.head:
            return done.review
        if outcome.reason is StopReason.CANCELLED:  # whoever stops a run wants no more spending
            return Review(reviewed=False)
        self.judge.workspace.progress("Reviewing the diff")
        patch = self.judge.workspace.mirror.patch(result.base, result.head, "-M", "-U10")
        name = "the share of acceptance tests that pass" if result.build else result.metric
        metric = f"{name}, from {number(result.baseline)} to {number(result.final)}"
        try:
            with self.stop.allowed():
                found = review(self.reviewers, self.task, metric, patch, result.changed_tests)
        except Cancelled:
            return Review(reviewed=False)
        saved.put(Reviewed(head=outcome.head, review=found))
        return found

    def _unconfirmed(self, outcome: Outcome, reason: StopReason, message: str) -> Result:
        return self._undelivered(outcome, message).but(stop_reason=reason, unconfirmed=True)

    def _undelivered(self, outcome: Outcome, message: str) -> Result:
        plan, score = self.plan, outcome.base.score if outcome.base else None
        earlier = self.judge.workspace.mirror.subjects(plan.base, plan.start)
        check = f"tenet check {plan.agent.name} --base {plan.base[:12]} --head {outcome.head[:12]}"
        return Result(
            agent=plan.agent.name,
            metric=plan.agent.agent.metric,
            direction=plan.agent.agent.direction or Direction.MAXIMIZE,
            stop_reason=outcome.reason,
            message=message,
            base=plan.base,
            head=outcome.head,
            baseline=score,
            final=score,
            rounds=tuple(outcome.rounds),
            earlier_commits=tuple(map(one_line, earlier)),
            notes=tuple(outcome.notes),
            reproduce="" if suite_of(plan.agent).groups else check,
        )
