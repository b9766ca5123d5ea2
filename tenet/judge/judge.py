"""The judge: is this commit really better than that one? It reads commits, never a work folder."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

from ..records import GuardReport, Reading
from ..text import change, listing, number
from ..workspace.installs import SetupFailed
from ..workspace.project import Project
from ..workspace.sandbox.session import ServiceFailed
from ..workspace.workspace import Workspace
from .builtin import Builtin
from .diff import Diff, Refusal
from .eval_runner import EvalRunner, ReadingCheck
from .evalmodules import EvalModules
from .guards import Guard, with_each
from .new_tests import SelectedTests, new_tests
from .noise.decision import exact_effect
from .noise.models import Comparison, Effect
from .quick_guard import QuickGuard
from .readings import ChecksLost, check_reading
from .rules import Rules

T = TypeVar("T")
U = TypeVar("U")
Preview = tuple[float, float, Effect]  # the scores before and after, and the likely effect

REFUSALS = (Refusal, SetupFailed, ServiceFailed)  # these revert a round, and the run goes on
NOT_KEPT = {
    Effect.NO_BETTER: "no gain",
    Effect.WORSE: "the score is worse",
    Effect.TOO_SMALL: "the gain is under min_gain",
    Effect.UNDECIDED: "undecided: in the time allowed, the change can't be told from noise",
}


@dataclass
class _NoGain(Exception):
    """Ends a preview, and any guards that run beside it."""

    preview: Preview


@dataclass(frozen=True)
class ScoredCommit:
    commit: str
    score: float


@dataclass(frozen=True)
class Verdict:
    kept: bool
    reason: str
    comparison: Comparison | None = None
    output: str = ""  # what explains a refusal, for the coder
    guards: tuple[GuardReport, ...] = ()
    trailer: str = ""  # for the message of the kept commit
    reading: Reading | None = None  # where it was refused for the checks that it loses
    provisional: bool = False  # kept on one run of the eval, or on some of the tests
    new_tests_only: bool = False  # the existing tests did not run for it

    def adding(self, remark: str) -> "Verdict":
        return replace(self, reason=f"{self.reason}; {remark}")


@dataclass(frozen=True)
class Judge:
    workspace: Workspace
    rules: Rules
    eval_runner: EvalRunner
    holdout: EvalRunner | None
    guards: tuple[Guard, ...]
    builtin: Builtin | None = None
    final_guards: tuple[Guard, ...] = ()  # for a finished build, with its checks in the tree

    def diff(self, old: str, new: str) -> Diff:
        return Diff(self.workspace.mirror, old, new)

    def reading(self, commit: str) -> Reading:
        return self.eval_runner.reading(commit)

    def holdout_reading(self, commit: str) -> Reading | None:
        return self.holdout.reading(commit) if self.holdout else None

    @property
    def sigma(self) -> float | None:
        """The eval's noise. None where it always gives the same score."""
        return self.eval_runner.noise.sigma

    def judge(self, best: ScoredCommit, commit: str) -> Verdict:
        """A round's verdict, from as few runs as will do. `confirm` makes up for the others."""
        if verdict := self._judge_new_tests(best, commit):
            return verdict
        verdict = self._verdict(best, commit, self.eval_runner.compare_once, self._guard_quickly)
        slow = any(guard.is_slow for guard in self.quick_guards.values())
        quick = slow or self.eval_runner.eval.single_run
        return replace(verdict, provisional=verdict.kept and quick)

    def judge_in_full(self, best: ScoredCommit, commit: str) -> Verdict:
        return self._verdict(best, commit, self.eval_runner.compare, self.guard)

    def _verdict(
        self,
        best: ScoredCommit,
        commit: str,
        compare: Callable[[str, str, float, ReadingCheck], Comparison],
        guard: Callable[[str], object],
    ) -> Verdict:
        diff, found = self.diff(best.commit, commit), None

        def require_gain() -> Comparison:
            nonlocal found
            found = compare(best.commit, commit, best.score, partial(self.check_reading, diff))
            if found.outcome is not Effect.BETTER:
                raise Refusal(_reason(found), self.reading(commit).output)
            return found

        try:
            self.admit(diff)
            gain = self._audited(diff, require_gain, guard)
        except REFUSALS as refusal:
            return refused(refusal, found)
        return Verdict(True, _reason(gain), gain)

    def _audited(
        self, diff: Diff, require_gain: Callable[[], T], guard: Callable[[str], object]
    ) -> T:
        """The gain, once the guards and then the built-in's audit have passed."""
        if self.eval_runner.eval.beside_guards:
            gain, _ = self.beside_eval(require_gain, partial(guard, diff.new))
        else:
            gain = require_gain()
            guard(diff.new)
        self._audit_builtin(diff)
        return gain

    def _judge_new_tests(self, best: ScoredCommit, commit: str) -> Verdict | None:
        """For a change that only adds tests, and gains by them. `confirm` runs the other tests."""
        if not self.eval_runner.eval.extendable or self.rules.agent.eval.timing:
            return None
        # By tree, so that what a coder has tried out is not run again.
        key = (best.commit, self.workspace.mirror.tree_of(commit))
        if key not in self._new_test_verdicts:
            self._new_test_verdicts[key] = self._run_new_tests(self.diff(best.commit, commit))
        return self._new_test_verdicts[key]

    @cached_property
    def _new_test_verdicts(self) -> dict[tuple[str, str], Verdict | None]:
        return {}

    def _run_new_tests(self, diff: Diff) -> Verdict | None:
        found, check = None, partial(self.check_reading, diff)
        with suppress(*REFUSALS):  # the full verdict says what is wrong
            self.admit(diff)
            if tests := new_tests(diff):
                found = self.eval_runner.extend(diff.old, diff.new, tests, check)
        if not (found and tests):
            return None
        try:
            self._guard_quickly(diff.new, tests)
            self._audit_builtin(diff)
        except REFUSALS as refusal:
            return refused(refusal, found)
        return Verdict(True, _reason(found), found, provisional=True, new_tests_only=True)

    def judge_revision(self, best: ScoredCommit, commit: str) -> Verdict:
        """For a change that a writer asked for, the rules and the guards decide, not the score."""
        try:
            self.admit(self.diff(best.commit, commit))
            guards = self.guard(commit)
            found = self.eval_runner.compare(best.commit, commit, best.score)
        except REFUSALS as refusal:
            return refused(refusal, None)
        return Verdict(True, "the rules and the guards allow it", found, guards=guards)

    def preview(self, best: ScoredCommit, commit: str) -> Preview:
        """A quick look for a coder."""
        if not (diff := self.diff(best.commit, commit)).entries:
            return best.score, self.reading(commit).score, Effect.NO_BETTER
        self.admit(diff)
        if (verdict := self._judge_new_tests(best, commit)) and verdict.comparison:
            if not verdict.kept:
                raise Refusal(verdict.reason, verdict.output)
            return verdict.comparison.before, verdict.comparison.after, Effect.BETTER
        try:
            return self._audited(diff, partial(self._likely_gain, best, diff), self._guard_quickly)
        except _NoGain as none:
            return none.preview

    def _likely_gain(self, best: ScoredCommit, diff: Diff) -> Preview:
        runner, check = self.eval_runner, partial(self.check_reading, diff)
        if self.sigma is None:
            check(reading := self.reading(diff.new))
            before, after = best.score, reading.score
        else:
            before, after = runner.estimate(diff.old, diff.new, check)
        # Under noise only the verdict's many runs can tell, so a doubtful change counts as better.
        hoped = after + self.rules.agent.sign * 2 * (self.sigma or 0)
        if (effect := exact_effect(before, hoped, runner.rule(before))) is not Effect.BETTER:
            raise _NoGain((before, after, effect))
        return before, after, effect

    def measure(self, base: ScoredCommit, head: str) -> Comparison:
        """Both sides on fresh runs, with no verdict."""
        return self.eval_runner.confirm(base.commit, head, base.score)

    def confirm(self, base: ScoredCommit, head: str, expected: float | None = None) -> Verdict:
        """The whole branch against the base, on fresh runs of the whole eval and every guard.

        `expected` is the score by provisional rounds, which the fresh runs must agree with.
        """
        diff, runner, found = self.diff(base.commit, head), self.eval_runner, None
        check = partial(self.check_reading, diff)

        def require_gain() -> None:
            nonlocal found
            if expected is None:
                found = runner.confirm(base.commit, head, base.score, check)
            else:
                found = runner.verify(base.commit, head, expected, check)
                self._require_agreement(diff, expected, found.after)
            if found.outcome is not Effect.BETTER:
                raise Refusal(_reason(found))

        try:
            _, guards = self.beside_eval(require_gain, partial(self.guard_afresh, head))
        except REFUSALS as refusal:
            return refused(refusal, found)
        assert found
        return Verdict(True, _reason(found), found, guards=guards)

    def beside_eval(self, measure: Callable[[], T], task: Callable[[], U]) -> tuple[T, U]:
        """Do both, at once if that can't disturb the eval. An error of `measure` comes first."""
        if self.rules.agent.eval.only_counts:
            return self.workspace.both(measure, task)
        return measure(), task()

    def _require_agreement(self, diff: Diff, expected: float, score: float) -> None:
        if not self.eval_runner.noise.explains(expected, score):
            raise Refusal(f"measured in full it scores {number(score)}, not {number(expected)}")
        if self.builtin:
            self.builtin.audit_whole_run(self.eval_runner, diff)

    def held_out(self, base: str, head: str) -> Verdict | None:
        if self.holdout is None:
            return None
        try:
            check = partial(check_reading, self.holdout, self.diff(base, head))
            found = self.holdout.confirm(base, head, self.holdout.baseline(base), check)
        except REFUSALS as refusal:
            return refused(refusal, None)
        figures = f"{number(found.before)} to {number(found.after)}"
        if found.outcome is Effect.WORSE:
            return Verdict(False, f"it does worse on the holdout ({figures})", found)
        return Verdict(True, f"the holdout went from {figures}", found)

    def admit(self, diff: Diff) -> None:
        """The cheap checks, made before the eval runs. Raises Refusal."""
        if not diff.entries:
            raise Refusal("no change was made")
        if broken := self.rules.broken_by(diff):
            raise Refusal("; ".join(broken))
        if self.rules.files.scripts and (own := self._eval_modules.among(diff.paths)):
            raise Refusal(
                f"changes the eval: only the eval imports {listing(own)}. "
                "If that is the code to improve, name it in [constraints] files_in_scope"
            )
        if self.builtin:
            self.builtin.admit(diff)

    @cached_property
    def _eval_modules(self) -> EvalModules:
        mirror, agent = self.workspace.mirror, self.workspace.agent
        entries = mirror.entries(self.workspace.pinned.commit)
        files = {path: entry for path, entry in entries.items() if entry.is_file}
        project = Project.of(mirror, files, agent.workspace.workdir)
        return EvalModules(project, self.rules.files, self.rules.scope, agent.builds)

    def check_reading(self, diff: Diff, after: Reading) -> None:
        """Raises Refusal if the reading is forged, can't be compared, or loses checks."""
        check_reading(self.eval_runner, diff, after)

    def audit(self, diff: Diff) -> tuple[GuardReport, ...]:
        """The costly checks, for a change whose score is better."""
        reports = self.guard(diff.new)
        self._audit_builtin(diff)
        return reports

    def _audit_builtin(self, diff: Diff) -> None:
        if self.builtin:
            self.builtin.audit(self.eval_runner, diff)

    def _guard_quickly(self, commit: str, new: SelectedTests | None = None) -> None:
        """As `guard`, with only the tests that the change can affect, or else the `new` ones."""
        tree, quick = self.workspace.view(commit).tree, self.quick_guards

        def check(guard: Guard, commit: str) -> None:
            seen = self.eval_runner.eval.guard_run(tree, guard.command)
            quick[guard.command].check(commit, new, seen)

        self.each_guard(commit, check)

    def guard(self, commit: str) -> tuple[GuardReport, ...]:
        return self.each_guard(commit, Guard.check)

    def guard_afresh(self, commit: str) -> tuple[GuardReport, ...]:
        return self.each_guard(commit, partial(Guard.check, afresh=True))

    def each_guard(self, commit: str, check: Callable[[Guard, str], T]) -> tuple[T, ...]:
        return with_each(self.guards, lambda guard: check(guard, commit))

    @cached_property
    def quick_guards(self) -> dict[str, QuickGuard]:
        return {guard.command: QuickGuard(guard) for guard in self.guards}


def _reason(found: Comparison) -> str:
    better = f"improves the score by {re.sub(r'(?<!e)[+-]', '', change(found.before, found.after))}"
    reason = NOT_KEPT.get(found.outcome, better)
    if found.interval is None:
        return reason
    low, high = map(number, found.interval)
    pairs = len(found.after_samples)
    return f"{reason} (95% interval of the change: {low} to {high}, {pairs} pairs of runs)"


def refused(refusal: Exception, found: Comparison | None) -> Verdict:
    reason, _, details = str(refusal).partition("\n")
    reading = refusal.reading if isinstance(refusal, ChecksLost) else None
    return Verdict(False, reason, found, getattr(refusal, "output", details), reading=reading)
