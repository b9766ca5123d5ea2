"""Commands that must go on passing. A test suite is compared with the base test by test."""

import re
from dataclasses import dataclass, field

from ..errors import TenetError
from ..records import GuardReport
from ..store.memos import Memos
from ..text import clip, listing
from ..workspace.git.entries import Entry
from ..workspace.git.trees import View
from ..workspace.project import Project
from ..workspace.workspace import Workspace
from .diff import Diff
from .evalfiles import EvalFiles
from .invoked import invoked
from .meter import VERDICT_BUDGETS, memo_key
from .output.reports import Status
from .refusal import Refusal
from .regression import GuardRun, Regression, regression
from .suites import run_suite
from .testfiles import RUNNER_FILE, test_side

REWRITES_RESULTS = re.compile(
    r"def\s+pytest_(runtest_(makereport|call|protocol|logreport)|pyfunc_call|runtestloop"
    r"|sessionfinish|collection_modifyitems|report_teststatus)\b|testResultsProcessor"
)
FLAKE_TRIES = 4  # runs on the base, to see whether a test fails there too
QUICK_SECONDS = 60  # a broken guard that takes longer is not tried again


class GuardBroken(TenetError):
    """A guard does not pass on the base, so it can tell nothing about a change."""


def runner_hooks(diff: Diff) -> list[str]:
    """The files to which the diff adds a hook that could rewrite the results of tests."""
    return [path for path, text in diff.added.items() if REWRITES_RESULTS.search(text)]


@dataclass
class Guard:
    command: str
    workspace: Workspace
    files: EvalFiles
    memos: Memos
    flaky: set[str] = field(default_factory=set)  # tests that fail now and then on the base
    _base: GuardRun | None = None

    def check(self, head: str) -> GuardReport:
        """Raises Refusal, unless what passed on the base passes on `head`."""
        base, view = self.on_base(), self.workspace.view(head)
        run = self._remembered(view)
        if found := regression(base, run, self.flaky):
            self._refuse_unless_flaky(found, view, run)
        self._refuse_if_helped(Diff(self.workspace.mirror, self.workspace.base, head), run)
        return GuardReport(command=self.command, summary=self._summary(run))

    def on_base(self) -> GuardRun:
        """It may be red, if it says in which tests. Raises GuardBroken otherwise."""
        if self._base is None:
            run = self._remembered(self._base_view)
            if run.failure and not (run.failed or run.under_threshold):
                raise self._broken(run)
            self._base = run
        return self._base

    def _broken(self, run: GuardRun) -> GuardBroken:
        retries = 2 if run.seconds < QUICK_SECONDS else 0
        flaky = any(not self._run(self._base_view).failure for _ in range(retries))
        return GuardBroken(
            f"The guard `{self.command}` {'is flaky' if flaky else 'fails'} on the base: "
            f"it {run.failure}. Fix it, or set [constraints] guards.\n{clip(run.output, 2000)}"
        )

    def _refuse_unless_flaky(self, found: Regression, view: View, run: GuardRun) -> None:
        """A failure is excused only if it comes and goes, and does so on the base too."""
        base, what = self.on_base(), found.what
        worth_retrying = run.failure and not run.failure.startswith("timed out")
        if worth_retrying and regression(base, self._run(view), self.flaky) != found:
            for _ in range(FLAKE_TRIES if found.tests else 0):
                self.flaky |= set(self._run(self._base_view).failed) - set(base.failed)
                if not regression(base, run, self.flaky):
                    return
            what = f"is flaky: one run in two {what}"
        raise Refusal(f"the guard `{self.command}` {what}", run.output)

    def _refuse_if_helped(self, diff: Diff, run: GuardRun) -> None:
        """The changed code must also pass under the base's own tests, settings and hooks."""
        base, workspace = self.on_base(), self.workspace
        mended = set(base.failed) & set(run.named(Status.PASSED))
        if mended and (hooks := runner_hooks(diff)):
            raise Refusal(f"tests pass only since a test runner's hook changed: {listing(hooks)}")
        undo = self._undoing_test_changes(diff)
        if not 0 < len(undo) < len(diff.entries):
            return
        restored = self._run(workspace.view_with(diff.new, undo), workspace.view(diff.new))
        # A build's own new tests stay in the tree, and may need the settings that came with them.
        new = restored.tests.keys() - base.tests.keys() if workspace.agent.builds else set()
        if found := regression(base, restored, self.flaky | new):
            raise Refusal(
                f"the guard `{self.command}` passes only because {listing([e.path for e in undo])} "
                f"changed: with the base's tests and settings it {found.what}",
                restored.output,
            )

    def _undoing_test_changes(self, diff: Diff) -> list[Entry]:
        """The base's form of each changed file that is part of the guard and not of the code."""
        scripts = invoked(self.command, self._base_project)
        tests = () if self.workspace.agent.builds else test_side(diff)
        return [
            entry
            for entry in diff.mirror.changes(diff.new, diff.old)
            if RUNNER_FILE.search(entry.path) or entry.path in scripts or entry.path in tests
        ]

    def _summary(self, run: GuardRun) -> str:
        count = len(run.named(Status.PASSED))
        passing = "1 test passes" if count == 1 else f"{count} tests pass"
        parts = [passing if run.tests else "passes"]
        if failed := set(run.failed) - self.flaky:
            parts.append(f"{len(failed)} fail, as on the base")
        if self.flaky:
            parts.append(f"flaky on the base too: {listing(sorted(self.flaky))}")
        return "; ".join(parts)

    def _remembered(self, view: View) -> GuardRun:
        """A failure may be bad luck, so only the base's is remembered: it is the yardstick."""
        key = memo_key(self.workspace, view, "guard run", self.command)
        if memo := self.memos.get(key):
            return GuardRun.model_validate(memo)
        run = self._run(view)
        if not run.failure or (self._base is None and run.failed):
            self.memos.put(key, run.model_dump(mode="json"))
        return run

    def _run(self, view: View, installed_for: View | None = None) -> GuardRun:
        workspace, protected = self.workspace, self.files.protected
        workspace.progress(f"Running the guard {self.command}")
        with workspace.open(view, None, None, protected, False, installed_for) as session:
            output, cases = run_suite(self.command, session, self._base_project, self._seconds)
        return GuardRun(
            failure=output.failure,
            tests={name: case.status for name, case in cases.items()},
            output=clip(output.text, 6000),
            seconds=output.seconds,
        )

    @property
    def _seconds(self) -> float:
        budget = self.workspace.agent.agent.time_budget_seconds
        if self._base is None:
            return max(60, VERDICT_BUDGETS * budget)
        return max(budget, 3 * self._base.seconds + 10)

    @property
    def _base_view(self) -> View:
        return self.workspace.view(self.workspace.base)

    @property
    def _base_project(self) -> Project:
        return self.workspace.project(self._base_view)
