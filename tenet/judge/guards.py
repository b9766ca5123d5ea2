"""Commands that must go on passing. A test suite is compared with the base test by test."""

import re
from dataclasses import dataclass, field

from ..agents.records import GuardReport, Record
from ..errors import TenetError
from ..store.memos import Memos
from ..text import clip, listing
from ..workspace.trees import View
from ..workspace.workspace import Workspace
from .diff import Diff
from .evalfiles import EvalFiles
from .invoked import invoked
from .meter import VERDICT_BUDGETS, memo_key
from .refusal import Refusal
from .suites import JEST, JUNIT, Status, instrument, results

TEST_FILE = re.compile(
    r"(^|/)((tests?|__tests__|specs?|__snapshots__)/|(tests?([-_][^/]*)?|[^/]*[-_.](tests?|spec))"
    r"\.(py|go|rb|sh|[cm]?[jt]sx?)$)"
)
RUNNER_FILE = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml|py)|pytest/.*|(site|user)customize\.py|tox\.ini"
    r"|setup\.cfg|pyproject\.toml|package\.json|Makefile|(jest|vitest|vite|eslint)\.[^/]*"
    r"|\.(mocharc|eslintrc|eslintignore|flake8|coveragerc)[^/]*|\.?(ruff\.toml|mypy\.ini)"
    r"|tsconfig[^/]*\.json|unittest\.py|unittest/.*)$"
)
REWRITES_RESULTS = re.compile(
    r"def\s+pytest_(runtest_(makereport|call|protocol|logreport)|pyfunc_call|runtestloop"
    r"|sessionfinish|collection_modifyitems|report_teststatus)\b|testResultsProcessor"
)
UNDER_THRESHOLD = re.compile(
    r"Required test coverage of .* not reached|Coverage failure: total|[Cc]overage .*threshold"
)
FLAKE_TRIES = 4


class GuardBroken(TenetError):
    """A guard does not pass on the base, so it can tell nothing about a change."""


class GuardRun(Record):
    failure: str
    tests: dict[str, Status]
    output: str
    seconds: float

    def named(self, *statuses: Status) -> list[str]:
        return [name for name, status in self.tests.items() if status in statuses]

    @property
    def failed(self) -> list[str]:
        return self.named(Status.FAILED, Status.UNCOLLECTED)

    @property
    def under_threshold(self) -> bool:
        """Its tests ran, and it is red for covering less than the project asks."""
        return bool(self.failure and self.tests and UNDER_THRESHOLD.search(self.output))


def regression(base: GuardRun, run: GuardRun, flaky: set[str]) -> tuple[str, list[str]]:
    """How `run` is worse than `base`, if it is, and in which tests."""
    red = {*base.failed, *flaky}
    loaded = tuple(base.named(Status.UNCOLLECTED))  # their tests had no chance on the base
    if broke := [t for t in run.failed if t not in red and not t.startswith(loaded)]:
        return f"fails {listing(broke)}", broke
    if run.failure and not run.failed and not (base.under_threshold and run.under_threshold):
        return run.failure, []
    ran = {*run.named(Status.PASSED), *run.failed}
    lost = [name for name in base.named(Status.PASSED, Status.FAILED) if name not in ran]
    lost += [file for file in loaded if not any(name.startswith(file) for name in ran)]
    return (
        (f"no longer runs {listing(lost)} (deleted, skipped or deselected)", [])
        if lost
        else ("", [])
    )


@dataclass
class Guard:
    command: str
    workspace: Workspace
    files: EvalFiles
    memos: Memos
    flaky: set[str] = field(default_factory=set)
    _base: GuardRun | None = None

    def on_base(self) -> GuardRun:
        if self._base is None:
            view = self.workspace.view(self.workspace.base)
            run = self._remembered(view)
            if run.failure and not (run.failed or run.under_threshold):
                flaky = any(not self._run(view).failure for _ in range(2 * bool(run.seconds < 60)))
                raise GuardBroken(
                    f"The guard `{self.command}` {'is flaky' if flaky else 'fails'} on the base: "
                    f"it {run.failure}. Fix it, or set [constraints] guards.\n"
                    + clip(run.output, 2000)
                )
            self._base = run
        return self._base

    def check(self, head: str) -> GuardReport:
        """Raises Refusal, unless what passed on the base passes on `head`."""
        base, view = self.on_base(), self.workspace.view(head)
        run = self._remembered(view)
        if regression(base, run, self.flaky)[0]:
            self._second_look(view, run)
        self._without_help(Diff(self.workspace.mirror, self.workspace.base, head), run)
        passed, failed = len(run.named(Status.PASSED)), len(set(run.failed) - self.flaky)
        summary = f"{passed} tests pass" if run.tests else "passes"
        summary += f"; {failed} fail, as on the base" if failed else ""
        summary += f"; flaky on the base too: {listing(sorted(self.flaky))}" if self.flaky else ""
        return GuardReport(command=self.command, summary=summary)

    def _second_look(self, view: View, first: GuardRun) -> None:
        base = self.on_base()
        fault, tests = regression(base, first, self.flaky)
        timed_out = first.failure.startswith("timed out")
        if first.failure and not timed_out:
            again = self._run(view)
            if regression(base, again, self.flaky) != (fault, tests):
                for _ in range(FLAKE_TRIES if tests else 0):
                    retried = self._run(self.workspace.view(self.workspace.base))
                    self.flaky |= set(retried.failed) - set(base.failed)
                    if not regression(base, first, self.flaky)[0]:
                        return
                fault = f"is flaky: one run in two {fault}"
        raise Refusal(f"the guard `{self.command}` {fault}", first.output)

    def _without_help(self, diff: Diff, run: GuardRun) -> None:
        """The changed code must also pass under the base's own tests, settings and hooks."""
        base, workspace = self.on_base(), self.workspace
        mended = set(base.failed) & set(run.named(Status.PASSED))
        hooks = [path for path, text in diff.added.items() if REWRITES_RESULTS.search(text)]
        if hooks and mended:
            raise Refusal(f"tests pass only since a test runner's hook changed: {listing(hooks)}")
        scripts = invoked(self.command, workspace.project(workspace.view(workspace.base)))
        undo = [
            entry
            for entry in workspace.mirror.changes(diff.new, diff.old)
            if RUNNER_FILE.search(entry.path)
            or entry.path in scripts
            or (TEST_FILE.search(entry.path) and not workspace.agent.builds)
        ]
        if 0 < len(undo) < len(diff.entries):
            restored = self._run(workspace.view_with(diff.new, undo), workspace.view(diff.new))
            known = restored.tests.keys() - base.tests.keys() if workspace.agent.builds else set()
            if fault := regression(base, restored, self.flaky | known)[0]:
                changed = listing([entry.path for entry in undo])
                raise Refusal(
                    f"the guard `{self.command}` passes only because {changed} changed: "
                    f"with the base's tests and settings it {fault}",
                    restored.output,
                )

    def _remembered(self, view: View) -> GuardRun:
        key = memo_key(self.workspace, view, "guard", self.command)
        if memo := self.memos.get(key):
            return GuardRun.model_validate(memo)
        run = self._run(view)
        if not run.failure or (self._base is None and run.failed):
            self.memos.put(key, run.model_dump(mode="json"))
        return run

    def _run(self, view: View, installed_for: View | None = None) -> GuardRun:
        workspace, budget = self.workspace, self.workspace.agent.agent.time_budget_seconds
        project = workspace.project(workspace.view(workspace.base))
        command, env = instrument(self.command, project, workspace.sandbox.io)
        if own := workspace.agent.workspace.env.get("PYTEST_ADDOPTS"):
            env["PYTEST_ADDOPTS"] = f"{own} {env['PYTEST_ADDOPTS']}"
        seconds = max(60, VERDICT_BUDGETS * budget)
        seconds = max(budget, 3 * self._base.seconds + 10) if self._base else seconds
        workspace.progress(f"Running the guard {self.command}")
        with workspace.open(view, env, None, self.files.protected, False, installed_for) as session:
            output = session.run(command, seconds)
            tests = results(output.text, session.left(JUNIT), session.left(JEST))
        text = clip(output.text, 6000)
        tests = {} if output.limit else tests
        return GuardRun(failure=output.failure, tests=tests, output=text, seconds=output.seconds)
