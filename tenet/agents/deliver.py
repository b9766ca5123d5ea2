"""After the rounds: nothing is delivered until the whole gain is confirmed against the base."""

from dataclasses import dataclass, replace
from typing import Any

from ..build.placing import suite_of, with_checks
from ..build.report import build_report
from ..config.models import Direction
from ..errors import TenetError
from ..judge.judge import Judge, Standing
from ..judge.preflight import standing
from ..judge.review import review
from ..model.client import Model
from ..stop import Cancelled, Stop
from ..store.ledger import Ledger
from ..store.runs import RunLog
from ..text import number, one_line
from .checkpoints import Checkpoints, Reviewed
from .records import Plan, Result, Review, Round, StopReason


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
        result = self._undelivered(outcome)
        if outcome.head != self.plan.base and (
            outcome.base or any(r.commit for r in outcome.rounds)
        ):
            result = result.model_copy(update=self._try(outcome))
        elif outcome.head != self.plan.base:
            result = result.model_copy(update={"unconfirmed": True})
        elif not outcome.message:
            result = result.model_copy(update={"message": "No round brought a gain."})
        return result.model_copy(update={"cost_usd": round(self.ledger.spent(), 6)})

    def _try(self, outcome: Outcome) -> dict[str, Any]:
        try:
            with self.stop.allowed():
                confirmed = self._confirm(outcome)
        except Withheld as why:
            return {"message": f"{outcome.message} Nothing is delivered: {why}.".strip()}
        except Cancelled:
            if outcome.reason is not StopReason.CANCELLED:  # only a second request gives up
                return self._try(replace(outcome, reason=StopReason.CANCELLED))
            message = "The run was stopped before its gain was confirmed. The next run takes it up."
            return {"stop_reason": StopReason.CANCELLED, "message": message, "unconfirmed": True}
        except TenetError as error:
            return {"stop_reason": StopReason.ERROR, "message": str(error), "unconfirmed": True}
        verdict = self._review(outcome, confirmed)
        doubted = verdict and (verdict.findings or not verdict.reviewed)
        draft = bool(doubted or (confirmed.get("build") and confirmed["build"].left))
        return confirmed | {"stop_reason": outcome.reason, "review": verdict, "draft": draft}

    def _confirm(self, outcome: Outcome) -> dict[str, Any]:
        judge, plan = self.judge, self.plan
        head = with_checks(judge.workspace.mirror, plan.agent, plan.eval_commit, outcome.head)
        judge.workspace.progress("Confirming the whole gain against the base")
        ruling = judge.confirm(outcome.base or standing(judge.meter, self.plan.base), head)
        if not ruling.kept or (found := ruling.comparison) is None:
            raise Withheld(f"measured afresh against the base, {ruling.reason}")
        if (held := judge.held_out(self.plan.base, head)) and not held.kept:
            raise Withheld(held.reason if held.comparison else "the holdout fails on the branch")
        confirmed = {
            "head": head,
            "branch": self.plan.branch,
            "baseline": found.before,
            "final": found.after,
            "interval": found.interval,
            "samples": len(found.after_samples),
            "holdout": held and held.comparison and (held.comparison.before, held.comparison.after),
            "guards": ruling.guards,
        }
        return confirmed | self._built(head) if plan.agent.builds else confirmed

    def _built(self, head: str) -> dict[str, Any]:
        report, guards = build_report(self.judge, self.plan.base, head)
        found: dict[str, Any] = {"build": report} | ({"guards": guards} if guards else {})
        suite, workdir = suite_of(self.plan.agent), self.plan.agent.workspace.workdir
        # The agent file is in no commit, but the checks are in this one.
        if commands := [suite.command(group.file, workdir) for group in suite.groups]:
            found["reproduce"] = "\n".join([f"git checkout {head[:12]}", *commands])
        return found

    def _review(self, outcome: Outcome, confirmed: dict[str, Any]) -> Review | None:
        if not self.reviewers:
            return None
        saved = Checkpoints(RunLog(self.ledger.lease, self.ledger.run_id))
        if (done := saved.get(Reviewed)) and done.head == outcome.head:
            return done.review
        if outcome.reason is StopReason.CANCELLED:  # whoever stops a run wants no more spending
            return Review(reviewed=False)
        self.judge.workspace.progress("Reviewing the diff")
        patch = self.judge.workspace.mirror.patch(self.plan.base, confirmed["head"], "-M", "-U10")
        agent = self.plan.agent
        name = "the share of acceptance tests that pass" if agent.builds else agent.agent.metric
        metric = f"{name}, from {number(confirmed['baseline'])} to {number(confirmed['final'])}"
        try:
            with self.stop.allowed():
                found = review(self.reviewers, self.task, metric, patch)
        except Cancelled:
            return Review(reviewed=False)
        saved.put(Reviewed(head=outcome.head, review=found))
        return found

    def _undelivered(self, outcome: Outcome) -> Result:
        plan, score = self.plan, outcome.base.score if outcome.base else None
        earlier = self.judge.workspace.mirror.subjects(plan.base, plan.start)
        commits = f"--base {plan.base[:12]} --head {outcome.head[:12]}"
        return Result(
            agent=plan.agent.name,
            metric=plan.agent.agent.metric,
            direction=plan.agent.agent.direction or Direction.MAXIMIZE,
            stop_reason=outcome.reason,
            message=outcome.message,
            base=plan.base,
            head=outcome.head,
            baseline=score,
            final=score,
            rounds=tuple(outcome.rounds),
            earlier_commits=tuple(map(one_line, earlier)),
            notes=tuple(outcome.notes),
            reproduce=""
            if suite_of(plan.agent).groups
            else f"tenet check {plan.agent.name} {commits}",
        )
