"""Commands that must go on passing, compared with the base test by test or finding by finding."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from ..errors import TenetError
from ..languages.node import NODE_TEST
from ..languages.python.testing import has_python_tests
from ..languages.results import Status
from ..languages.scripts import invoked
from ..records import GuardReport
from ..store.memos import Memos
from ..text import clip, counted, listing
from ..workspace.files import one_at_a_time
from ..workspace.git.repository import Entry, nul_split
from ..workspace.project import Project
from ..workspace.views import View
from ..workspace.workspace import Workspace
from .diff import Diff, Refusal
from .eval_runner import VERDICT_BUDGETS, limit_after, memo_key
from .evalfiles import EvalFiles
from .file_kinds import RUNNER_FILE
from .guard_runner import GuardRunner
from .guard_steps import GuardStep
from .regression import NO_PYTHON_TESTS, WHOLE, GuardComparison, GuardRun
from .restoring import EditedTestsCheck, runner_hooks
from .trial import BaseRuns, CandidateRuns, GuardOutcome

T = TypeVar("T")

TRACEBACK = re.compile(r"(?m)^.*\bTraceback\b.*:\n")  # this heading reads as if Tenet had crashed
BASE_TRIES = 3  # a flaky test can make the base look broken
QUICK_SECONDS = 60  # a broken guard that takes longer is not tried again
NO_TEST_PASSES = "No test of the guard `{}` passes on this branch."


class GuardBroken(TenetError):
    """A guard does not pass on the base, so it can tell nothing about a change."""


@dataclass
class Guard:
    command: str
    workspace: Workspace
    files: EvalFiles
    memos: Memos
    may_change_tests: bool = False  # as a build, a revision and a person's pull request may
    since: str = ""  # the commit that candidates are compared with, if not the workspace's base
    _baseline: BaseRuns | None = field(default=None, init=False)
    _trials: dict[str, CandidateRuns] = field(default_factory=dict, init=False)  # by memo key
    _accepted: dict[str, GuardRun] = field(default_factory=dict, init=False)  # by tree
    _after: dict[str, "Guard"] = field(default_factory=dict, init=False)  # by revision

    def check(self, head: str, afresh: bool = False) -> GuardReport:
        """Raises Refusal, unless what passed on the base passes on `head`.

        `afresh` runs it even if it has passed on that tree before.
        """
        base, workspace = self.on_base(), self.workspace
        if workspace.view(head).tree == self.base_view.tree:
            self._accepted[self.base_view.tree] = base
            return GuardReport(command=self.command, summary=_summary(base))
        diff = Diff(workspace.mirror, self._base, head)
        if self.may_change_tests or not (revision := diff.last_revision):
            return self._check(head, self.may_change_tests, afresh)
        # A revision may change tests. The rounds after it must pass the tests as it left them.
        report = self._check(revision, True, afresh and head == revision)
        later = self._after.setdefault(revision, replace(self, since=revision))
        if head != revision:
            report = report.replace(summary=later.check(head, afresh).summary)
        self._accepted |= later._accepted
        return report

    def result(self, commit: str) -> GuardRun:
        """The run on which `check` accepted the commit."""
        if (tree := self.workspace.view(commit).tree) not in self._accepted:
            self.check(commit)
        return self._accepted[tree]

    def on_base(self) -> GuardRun:
        """The base's run. Raises GuardBroken if it fails with no failing test or finding."""
        return self.base_runs.best

    def require_working_suite(self) -> None:
        """Raises GuardBroken for a suite with no passing test, which a build may otherwise have."""
        if self._cannot_fail(run := self.on_base()):
            raise self._broken(run)

    @property
    def test_command(self) -> str:
        """The command without the checkers that are red on the base. Empty if it runs no tests."""
        base, steps = self.on_base(), self._steps(self.base_view)
        kept = [step for step in steps if step.command not in base.red_steps]
        if not base.tests and all(step.is_checker for step in kept):
            return ""
        return self.command if kept == steps else " && ".join(f"({s.command})" for s in kept)

    @property
    def seconds(self) -> float:
        """The time limit for one run."""
        budget = self.workspace.agent.agent.time_budget_seconds
        if self._baseline is None:
            return max(60, VERDICT_BUDGETS * budget)
        return limit_after(self._baseline.best.seconds, budget)

    def _check(self, head: str, may_change_tests: bool, afresh: bool) -> GuardReport:
        diff = Diff(self.workspace.mirror, self._base, head)
        found = self._trial(head, [], afresh).settle(may_lose=may_change_tests)
        changes, run = found.changes, found.changes.run
        self.refuse_regression(found)
        _refuse_fix_by_hook(diff, changes)
        scripts = invoked(self.command, self._base_project)
        restoring = EditedTestsCheck(
            self.command, diff, scripts, changes, partial(self._trial, head)
        )
        report = GuardReport(command=self.command, summary=_summary(run, found.flaky))
        if may_change_tests:
            report = restoring.review_edits(report) if self.test_command else report
        elif self.test_command or any(RUNNER_FILE.search(p) or p in scripts for p in diff.paths):
            restoring.require_base_tests()  # for a checker, only where its settings changed
        if not run.passed and (changes.base.passed or self._cannot_fail(changes.base)):
            report = report.replace(doubts=(*report.doubts, NO_TEST_PASSES.format(self.command)))
        self._accepted[self.workspace.view(head).tree] = run
        return report

    def refuse_regression(self, found: GuardOutcome) -> None:
        if found.regression:
            raise Refusal(f"the guard `{self.command}` {found.regression}", found.changes.output)

    def _trial(self, head: str, undo: list[Entry], afresh: bool = False) -> CandidateRuns:
        """The runs of `head` with the `undo` files restored. Only a first-try pass is cached."""
        installed_for = self.workspace.view(head)
        view = self.workspace.view_with(head, undo) if undo else installed_for
        key = self._key(view, installed_for, self.on_base().stepwise)
        if key not in self._trials:
            rerun, names = partial(self.run, view, installed_for), self._old_names(view)
            first = None if afresh else self._recall(key)
            if first is None or first.failure:
                first = rerun()
                if not first.failure:
                    self._remember(key, first)
            self._trials[key] = CandidateRuns(
                self.base_runs,
                lambda: rerun().with_paths(names),
                [first.with_paths(names)],
                may_be_flaky=bool(self.test_command),
            )
        elif afresh:
            self._trials[key].add_run()
        return self._trials[key]

    @property
    def base_runs(self) -> BaseRuns:
        if self._baseline is None:
            view = self.base_view
            key, rerun = self._key(view, view), partial(self.run, view, view)
            # Where another agent is running it on the same base, wait for that result.
            with one_at_a_time(self.workspace.mirror.folder / f"guard-{key}.lock"):
                known = self._recall(key)
                runs = [known] if known and self._is_usable(known) else self._first_base_runs()
                baseline = BaseRuns(runs, rerun, partial(self._remember, key))
                if baseline.best != known:
                    baseline.remember(baseline.best)
            self._baseline = baseline
        return self._baseline

    def _first_base_runs(self) -> list[GuardRun]:
        """A guard that fails is tried again step by step, in case a checker in it is red."""
        view, runs = self.base_view, list[GuardRun]()
        may_check = not all(step.runs_tests for step in self._steps(view))
        for _ in range(BASE_TRIES):
            runs.append(run := self.run(view, view, stepwise=may_check and bool(runs)))
            to_be_built = self.workspace.agent.builds and self._cannot_fail(run)
            if to_be_built or self._is_usable(run):
                return [run] if run.findings else runs
            slow = run.seconds >= QUICK_SECONDS and (run.stepwise or run.timed_out or not may_check)
            if slow or not run.failure:
                break
        raise self._broken(run if run.findings else runs[0])

    def _is_usable(self, run: GuardRun) -> bool:
        explained = run.failed or run.under_threshold or run.found_no_tests
        return not self._cannot_fail(run) and bool(explained or not run.failure)

    def _cannot_fail(self, run: GuardRun) -> bool:
        """Whether the base has tests and none passes. Having none yet is no fault."""
        if not run.found_no_tests:
            return bool(run.tests and not run.passed)
        if NO_PYTHON_TESTS.search(run.output):
            return has_python_tests(self._base_project)
        return bool(self._base_project.matching(NODE_TEST))

    def _broken(self, run: GuardRun) -> GuardBroken:
        why = f"no test passes ({_why_none_passes(run)})" if self._cannot_fail(run) else ""
        shown = TRACEBACK.sub("", run.errors or run.output)
        return GuardBroken(
            f"The guard `{self.command}` fails on the base: {why or f'it {run.failure}'}. "
            f"Fix it, or set [constraints] guards.\n{clip(shown, 2000)}"
        )

    def _key(self, view: View, installed_for: View, stepwise: bool = False) -> str:
        kind = "guard steps" if stepwise else "guard result"
        return memo_key(self.workspace, installed_for, kind, view.tree, self.command, guard=True)

    def _recall(self, key: str) -> GuardRun | None:
        return GuardRun.model_validate(memo) if (memo := self.memos.get(key)) else None

    def _remember(self, key: str, run: GuardRun) -> None:
        self.memos.put(key, run.model_dump(mode="json"))

    def run(
        self,
        view: View,
        installed_for: View,
        stepwise: bool = False,
        env: dict[str, str] | None = None,
    ) -> GuardRun:
        workspace, protected = self.workspace, self.files.protected
        base = self._baseline.best if self._baseline else None
        workspace.progress(f"Running the guard {self.command}")
        with workspace.open(view, env, readonly=protected, installed_for=installed_for) as session:
            runner = GuardRunner(session, self.seconds, base)
            if stepwise or (base and base.stepwise):
                return runner.stepwise(self._steps(view))
            return runner.whole(self.command)

    def _steps(self, view: View) -> list[GuardStep]:
        return GuardStep(self.command, self.workspace.project(view.with_submodules)).split()

    def _old_names(self, view: View) -> dict[str, str]:
        """The name on the base of each file that was renamed, where findings need it."""
        if not self.on_base().findings:
            return {}
        options = ("-r", "-z", "-M", "--name-status", "--diff-filter=R")
        trees = (self.base_view.tree, view.tree)
        fields = nul_split(self.workspace.mirror.git("diff-tree", *options, *trees))
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    @property
    def _base(self) -> str:
        return self.since or self.workspace.base

    @property
    def base_view(self) -> View:
        return self.workspace.view(self._base)

    @property
    def _base_project(self) -> Project:
        return self.workspace.project(self.base_view)


def with_each(guards: Sequence[Guard], check: Callable[[Guard], T]) -> tuple[T, ...]:
    """Side by side. The quickest guard is heard first, so a lint error ends the run of tests."""
    if not guards:
        return ()
    workspace = guards[0].workspace
    workspace.side_by_side([guard.on_base for guard in guards if guard._baseline is None])
    ordered = sorted(guards, key=lambda guard: guard.on_base().seconds)
    found = workspace.side_by_side([partial(check, guard) for guard in ordered])
    by_command = {guard.command: each for guard, each in zip(ordered, found, strict=True)}
    return tuple(by_command[guard.command] for guard in guards)


def _refuse_fix_by_hook(diff: Diff, changes: GuardComparison) -> None:
    mended = any(changes.status(test) is Status.PASSED for test in changes.base.failed)
    if mended and (hooks := runner_hooks(diff)):
        raise Refusal(f"tests pass only since a test runner's hook changed: {listing(hooks)}")


def _why_none_passes(run: GuardRun) -> str:
    counts = {status: len(run.named(status)) for status in (Status.FAILED, Status.SKIPPED)}
    parts = [f"{counted(count, 'test')} {status}" for status, count in counts.items() if count]
    if run.unloaded:
        parts.append(f"failed to load: {listing(run.unloaded, 10)}")
    return "; ".join(parts) or "the runner finds none"


def _summary(run: GuardRun, flaky: frozenset[str] = frozenset()) -> str:
    count = len(run.passed)
    passing = "1 test passes" if count == 1 else f"{count} tests pass"
    parts = [passing if run.tests else "finds no tests" if run.found_no_tests else "passes"]
    if run.findings:
        found = f"{counted(len(run.findings), 'finding')}, none of them new"
        parts = [*parts, found] if run.tests else [found]
    if failed := set(run.named(Status.FAILED)) - flaky:
        parts.append(f"{len(failed)} {'fails' if len(failed) == 1 else 'fail'}, as on the base")
    if run.unloaded:
        parts.append(f"failed to load, as on the base: {listing(run.unloaded, 10)}")
    if flaky:
        names = sorted(name if name != WHOLE else "the command as a whole" for name in flaky)
        parts.append(f"flaky, and passed on other runs: {listing(names)}")
    return "; ".join(parts)
