"""After the rounds: nothing is delivered until the whole gain is confirmed against the base."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from ..config.models import Direction
from ..errors import TenetError
from ..judge.diff import Refusal
from ..judge.execution import Unexecuted, unexecuted_changes
from ..judge.expectations import weakened_expectations
from ..judge.judge import Judge, ScoredCommit, Verdict
from ..judge.noise.models import Comparison, Effect
from ..judge.preflight import baseline, best_score, ceiling
from ..judge.review import review
from ..model.client import Model
from ..records import GuardReport, Result, Review, StopReason
from ..stop import Cancelled
from ..text import number
from ..workspace.git.commits import commits
from .branch_rules import breaches
from .checkpoints import Checkpoints, Reviewed
from .context import Outcome, RunContext
from .conventions import context_for_review
from .recording import stored_output
from .rejudging import Rejudging


class Withheld(TenetError):
    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


class RoundAtFault(TenetError):
    """The whole eval or a whole guard does not bear out the provisional rounds."""


@dataclass(frozen=True)
class Confirmation:
    run: RunContext
    reviewers: list[Model]
    task: str
    final_commit: Callable[[str], str] = lambda head: head  # a build adds its checks
    complete: Callable[[Result], Result] = lambda result: result  # and a report on them
    unexecuted: Callable[[str], Unexecuted] | None = None  # and knows which of them count

    def result(self, outcome: Outcome) -> Result:
        if outcome.head == self.run.plan.base:
            result = self._without_branch(outcome, outcome.message or "No round brought a gain.")
        elif outcome.base or any(round.commit for round in outcome.rounds):
            result = self._try_to_confirm(outcome)
        else:  # it ended before it had measured what earlier runs left
            result = self._unconfirmed(outcome, outcome.reason, outcome.message)
        ledger = self.run.ledger
        return result.replace(cost_usd=round(ledger.spent(), 6), saved_usd=round(ledger.saved(), 6))

    def _try_to_confirm(self, outcome: Outcome, fault: str = "") -> Result:
        try:
            with self.run.stop.allowed():
                if fault:
                    outcome = Rejudging(self.run).outcome(outcome, fault)
                    if outcome.head == self.run.plan.base:
                        raise Withheld("no round holds when it is judged in full")
                result = self._confirmed(outcome)
        except RoundAtFault as found:
            return self._try_to_confirm(outcome, str(found))
        except Withheld as why:
            message = f"{outcome.message} Nothing is delivered: {why}.".strip()
            output = stored_output(self.run, why.output)
            return self._without_branch(outcome, message).replace(output=output)
        except Cancelled:
            if outcome.reason is not StopReason.CANCELLED:  # confirm despite one stop request
                return self._try_to_confirm(replace(outcome, reason=StopReason.CANCELLED))
            message = "The run was stopped before its gain was confirmed. The next run takes it up."
            return self._unconfirmed(outcome, StopReason.CANCELLED, message)
        except TenetError as error:
            return self._unconfirmed(outcome, StopReason.ERROR, str(error))
        return result.reviewed(self._review(outcome, result))

    def _confirmed(self, outcome: Outcome) -> Result:
        judge, plan, head = self.run.judge, self.run.plan, self.final_commit(outcome.head)
        self.run.workspace.progress("Confirming the whole gain against the base")
        if forbidden := breaches(self.run.workspace.mirror, judge.rules, plan.base, head):
            raise Withheld(judge.rules.redact(f"commit {forbidden[0]}"))
        verdict = self._verdict(outcome.base or baseline(judge, plan.base), head, outcome)
        if not verdict.kept or (found := verdict.comparison) is None:
            raise Withheld(f"measured afresh against the base, {verdict.reason}", verdict.output)
        if (held := judge.held_out(plan.base, head)) and not held.kept:
            raise Withheld(held.reason if held.comparison else "the holdout fails on the branch")
        result = self._without_branch(outcome, outcome.message).replace(
            head=head,
            branch=plan.branch,
            baseline=found.before,
            final=found.after,
            interval=found.interval,
            samples=len(found.after_samples),
            holdout=held and held.comparison and (held.comparison.before, held.comparison.after),
            guards=verdict.guards,
        )
        if held and held.comparison:
            result = result.as_draft(*unmoved_holdout(judge, plan.base, found, held.comparison))
        return self._with_doubts(self.complete(self._concluded(result)))

    def _verdict(self, base: ScoredCommit, head: str, outcome: Outcome) -> Verdict:
        judge, kept = self.run.judge, [round for round in outcome.rounds if round.commit]
        if not any(round.provisional or round.new_tests_only for round in kept):
            return judge.confirm(base, head)
        if not judge.eval_runner.eval.single_run:
            verdict = judge.confirm(base, head)
            # Only a guard's refusal is looked into. A noisy score must not get a second chance.
            if not verdict.kept and (it := verdict.comparison) and it.outcome is Effect.BETTER:
                raise RoundAtFault(verdict.reason)
            return verdict
        # A resumed run measures its last round in full, and goes on from that score.
        if not all(
            judge.eval_runner.noise.explains(a.after or 0, b.before) for a, b in pairwise(kept)
        ):
            raise RoundAtFault("a round's score did not repeat")
        verdict = judge.confirm(base, head, kept[-1].after)
        if not verdict.kept:
            raise RoundAtFault(verdict.reason)
        return verdict

    def _concluded(self, result: Result) -> Result:
        if not (builtin := (judge := self.run.judge).builtin):
            return result
        try:
            return builtin.conclude(judge.eval_runner, judge.holdout, result)
        except Refusal as refusal:
            raise Withheld(judge.rules.redact(f"against the base, {refusal}")) from None

    def _with_doubts(self, result: Result) -> Result:
        judge, base, head = self.run.judge, result.base, result.head
        doubts = [doubt for guard in result.guards for doubt in guard.doubts]
        unexecuted = (self.unexecuted or partial(unexecuted_changes, judge, base))(head)
        doubts += [f"No passing test or check runs {place}." for place in unexecuted.places]
        notes = [f"No test takes the new branch at {place}." for place in unexecuted.branches]
        result = result.replace(notes=(*result.notes, *notes))
        tests = altered_tests(judge, base, head, result.guards)
        return result.as_draft(*map(judge.rules.redact, doubts)).replace(changed_tests=tuple(tests))

    def _review(self, outcome: Outcome, result: Result) -> Review | None:
        if not self.reviewers:
            return None
        saved = Checkpoints(self.run.log)
        if (done := saved.get(Reviewed)) and done.head == outcome.head:
            return done.review
        if outcome.reason is StopReason.CANCELLED:  # whoever stops a run wants no more spending
            return Review(reviewed=False)
        self.run.workspace.progress("Reviewing the diff")
        mirror = self.run.workspace.mirror
        patch = mirror.patch(result.base, result.head, "-M", "-U10")
        context = context_for_review(mirror, result.base, result.head)
        name = "the share of acceptance tests that pass" if result.build else result.metric
        metric = f"{name}, from {number(result.baseline)} to {number(result.final)}"
        try:
            with self.run.stop.allowed():
                found = review(
                    self.reviewers, self.task, metric, patch, result.changed_tests, context
                )
        except Cancelled:
            return Review(reviewed=False)
        saved.put(Reviewed(head=outcome.head, review=found))
        return found

    def _unconfirmed(self, outcome: Outcome, reason: StopReason, message: str) -> Result:
        return self._without_branch(outcome, message).replace(stop_reason=reason, unconfirmed=True)

    def _without_branch(self, outcome: Outcome, message: str) -> Result:
        plan, score = self.run.plan, outcome.base.score if outcome.base else None
        earlier = commits(self.run.workspace.mirror, plan.base, plan.start)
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
            earlier_commits=tuple(commit.subject for commit in earlier),
            notes=tuple(outcome.notes),
            reproduce=check,
        )


def unmoved_holdout(judge: Judge, base: str, gain: Comparison, held: Comparison) -> list[str]:
    """A gain that shows on the eval's inputs alone may come from fitting to them."""
    agent = judge.rules.agent
    if not judge.holdout or held.outcome is Effect.BETTER or agent.builds:
        return []
    # With nothing else to go by, 1 and 100 are full scores, and 0 is the lowest.
    full = [top for top in (1, 100) if gain.after <= top][:1] if agent.sign > 0 else [0]
    is_full = best_score(agent, held.before) is None and held.before in full
    if is_full or ceiling(agent, held.before, judge.holdout.reading(base)):
        return []
    return [
        f"The eval improved, but the holdout did not ({number(held.before)} to "
        f"{number(held.after)}), though it has room to. The change may fit only the eval's inputs."
    ]


def altered_tests(judge: Judge, base: str, head: str, guards: Iterable[GuardReport]) -> list[str]:
    """The existing tests that a branch changes or removes, a line each."""
    lines = []
    for guard in guards:
        lines += [f"expects new behaviour: {test}" for test in guard.changed_tests]
        lines += [f"removed: {test}" for test in guard.removed_tests]
    # A guard's id for a test ends in the name that the source gives it, and may add parameters.
    listed = [line.partition("[")[0].replace(" ", ".") for line in lines]
    for test in weakened_expectations(judge.diff(base, head)):
        name = "." + test.partition(": ")[2].replace(" ", ".")
        lines += [] if any(each.endswith(name) for each in listed) else [f"edited: {test}"]
    return list(dict.fromkeys(lines))
