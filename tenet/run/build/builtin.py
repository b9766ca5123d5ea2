"""`[eval] builtin = "checks"`: groups of ordinary tests, each run by a process of its own."""

import posixpath
import shlex
import time
from dataclasses import dataclass
from functools import cached_property

from pydantic import ConfigDict

from ...config.models import RepoPath, Table, Text
from ...judge.builtin import Builtin
from ...judge.diff import Diff
from ...judge.evalfiles import EvalFiles
from ...judge.evals import Eval
from ...judge.refusal import Refusal
from ...judge.restoring import runner_hooks
from ...languages import test_commands
from ...languages.node.install import INSTALL_TSX
from ...languages.node.packages import has_typescript
from ...languages.results import Case
from ...languages.suites import run_suite
from ...records import Check, Reading
from ...text import clip, listing, one_line
from ...workspace.files import is_under
from ...workspace.git.trees import View
from ...workspace.project import Project
from ...workspace.sandbox.base import Sandbox
from ...workspace.sandbox.session import Session
from ...workspace.workspace import Workspace
from .cases import failures, names_in

SOURCES = ".tenet/checks"
GROUP_SECONDS = 300  # a hang must not cost the hour that a builder may take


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
        with workspace.open(view, None, None, files.protected) as session:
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
