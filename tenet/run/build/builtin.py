"""`[eval] builtin = "checks"`: groups of ordinary tests, each run by a process of its own."""

import posixpath
import re
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from pydantic import ConfigDict

from ...config.models import RepoPath, Table, Text
from ...judge.builtin import Builtin
from ...judge.diff import Diff, Refusal
from ...judge.evalfiles import EvalFiles
from ...judge.evals import Eval
from ...judge.restoring import runner_hooks
from ...languages import language_of, test_commands
from ...languages.node.install import INSTALL_TSX
from ...languages.node.packages import has_typescript
from ...languages.results import Case, Status
from ...languages.suites import run_suite
from ...records import Check, Reading
from ...text import clip, listing, one_line, plain
from ...workspace.files import is_under
from ...workspace.project import Project
from ...workspace.sandbox.base import Sandbox
from ...workspace.sandbox.session import Session
from ...workspace.views import View
from ...workspace.workspace import Workspace

SOURCES = ".tenet/checks"
GROUP_SECONDS = 300  # so that a hanging test does not use up the builder's whole time budget

NOT_RUN, SKIPPED = "It did not run", "It was skipped"
COUNT = re.compile(r" \(\d+\)$")
CLUTTER = re.compile(
    r"\s*(?:at .*|-{3,}|\.{3}|(?:duration_ms|failureType|location|type|Snapshots|Time): .*"
    r"|Ran all test suites.*|Test results written to: .*)"
)


class Group(Table):
    """One test file: an `[[eval.groups]]` table."""

    model_config = ConfigDict(extra="forbid")

    name: Text
    file: RepoPath  # where it runs, and where the pull request has it
    source: RepoPath | None = None  # where it is kept until then
    held_out: bool = False


class CheckSuite(Table):
    """This built-in's keys under `[eval]`."""

    run: str = ""  # runs one test file, whose path is appended or stands for {file}
    groups: tuple[Group, ...] = ()

    def command(self, file: str, workdir: str) -> str:
        path = shlex.quote(posixpath.relpath(file, workdir))
        return self.run.replace("{file}", path) if "{file}" in self.run else f"{self.run} {path}"

    def run_file(
        self, file: str, session: Session, project: Project
    ) -> tuple[dict[str, Case], str]:
        """The result of each test, and what the runner printed."""
        command = self.command(file, project.workdir)
        output, cases = run_suite(command, session, GROUP_SECONDS)
        return cases, f"it {output.failure}\n{output.text}" if output.limit else output.text


@dataclass(frozen=True, kw_only=True)
class GroupEval(Eval):
    """Scores the share of checks that pass, in the visible groups or the held-out ones."""

    suite: CheckSuite
    held_out: bool

    def run(
        self, workspace: Workspace, view: View, files: EvalFiles, alone: bool
    ) -> tuple[Reading, float]:
        began, project = time.monotonic(), workspace.project(view)
        groups = [group for group in self.suite.groups if group.held_out == self.held_out]
        with workspace.open(view, readonly=files.protected) as session:
            checks = [check for group in groups for check in self._checks(group, session, project)]
        if not checks:
            raise Refusal(f"the {self.name} has no checks; list some under [[eval.groups]]")
        passed = sum(check.passed for check in checks)
        reading = Reading(
            score=passed / len(checks),
            checks=tuple(checks),
            total_checks=len(checks),
            output=f"{passed} of {len(checks)} checks pass",
            score_key="checks",
        )
        return reading, time.monotonic() - began

    def _checks(self, group: Group, session: Session, project: Project) -> list[Check]:
        where = group.source or group.file
        try:
            names = names_in(group.file, project.read(group.file).decode("utf-8-sig", "replace"))
        except (SyntaxError, ValueError) as error:
            raise Refusal(f"{where} is not valid Python: {error}") from None
        if not names:
            raise Refusal(f"{where} has no test with a literal name")
        faults = failures(names, *self.suite.run_file(group.file, session, project))
        return [
            Check(
                name=one_line(f"{group.name}: {name}", 300),
                passed=name not in faults,
                detail=clip(faults.get(name, ""), 2000),
                group=group.name,
            )
            for name in names
        ]


@dataclass(frozen=True)
class ChecksBuiltin(Builtin):
    Options = CheckSuite

    @cached_property
    def suite(self) -> CheckSuite:
        return CheckSuite.model_validate(self.agent.eval.options)

    def eval(self, sandbox: Sandbox) -> Eval:
        return self._eval("eval", held_out=False)

    def holdout(self, sandbox: Sandbox) -> Eval | None:
        held = any(group.held_out for group in self.suite.groups)
        return self._eval("holdout", held_out=True) if held else None

    def own(self) -> list[str]:
        return [group.file for group in self.suite.groups if not group.held_out]

    def hidden(self) -> list[str]:
        groups = self.suite.groups
        elsewhere = [g.source for g in groups if g.source and not is_under(g.source, SOURCES)]
        return [SOURCES, *elsewhere, *(group.file for group in groups if group.held_out)]

    def admit(self, diff: Diff) -> None:
        if hooks := runner_hooks(diff):
            raise Refusal(f"changes how the checks are run or reported: {listing(hooks)}")

    def _eval(self, name: str, held_out: bool) -> Eval:
        suite, project = self.suite, self.project
        # Before there are checks, the writer for a TypeScript project with no tests may need tsx.
        untested = not suite.run and has_typescript(project) and not test_commands(project)
        tools = (INSTALL_TSX,) if untested or suite.run.startswith("tsx ") else ()
        return GroupEval(name, f"{name}: {suite.run}", tools=tools, suite=suite, held_out=held_out)


def names_in(path: str, source: str) -> list[str]:
    """The names of a file's tests, read from its source, since it may not be importable yet.

    Raises SyntaxError for broken Python.
    """
    names = language_of(path).test_names(path, source)
    return list(dict.fromkeys(names))


def failures(names: list[str], cases: Mapping[str, Case], output: str) -> dict[str, str]:
    """Why each check fails. One that is skipped or never ran fails too."""
    by_check: dict[str | None, list[Case]] = {}
    for reported, case in cases.items():
        # A file's path may end like a check's name.
        check = None if case.status is Status.UNCOLLECTED else _check_of(reported, names)
        by_check.setdefault(check, []).append(case)
    # Failures of hooks, imports and tests with computed names belong to no check.
    others = by_check.get(None, [])
    cause = _detail(others) or _tidy(output)
    whys = {name: _why(by_check.get(name, []), cause) for name in names}
    found = {name: why for name, why in whys.items() if why is not None}
    if not found and any(case.status in (Status.FAILED, Status.UNCOLLECTED) for case in others):
        return {names[-1]: f"Something else in its file fails: {cause}"}
    return found


def _why(cases: list[Case], cause: str) -> str | None:
    """None if the check passes, which takes all of its parametrised cases."""
    statuses = {case.status for case in cases}
    if statuses == {Status.PASSED}:
        return None
    if not cases:
        return f"{NOT_RUN}: {cause}"
    return _detail(cases) or (cause if Status.FAILED in statuses else f"{SKIPPED}.")


def _detail(cases: list[Case]) -> str:
    return _tidy(next((case.detail for case in reversed(cases) if case.detail), ""))


def _tidy(text: str) -> str:
    lines = (line.rstrip() for line in plain(text).splitlines() if not CLUTTER.fullmatch(line))
    return "\n".join(filter(None, lines)).strip()


def _check_of(reported: str, names: list[str]) -> str | None:
    """Runners put suites before a name, and [parameters] or a (count) after it."""
    bare = COUNT.sub("", reported)
    if bare.endswith("]"):
        bare = bare.partition("[")[0]
    for spelling in (reported, bare):
        full = f" {_comparable(spelling)}"
        fits = [n for n in names if full.endswith((f" {_comparable(n)}", f".{_comparable(n)}"))]
        if fits:
            return max(fits, key=len)
    return None


def _comparable(name: str) -> str:
    """Without what TAP escapes or drops."""
    return " ".join(name.replace("#", "").replace("\\", "").split())
