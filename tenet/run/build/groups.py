"""A build's checks, as the agent file lists them and as they are stored."""

import posixpath
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pydantic import ConfigDict

from ...config.models import Agent, RepoPath, Table, Text
from ...judge.regression import FAILING
from ...languages import language_of
from ...languages.ci.shell import simple_commands
from ...languages.recipe import guard_commands
from ...languages.results import Case, Status
from ...languages.scripts import expanded
from ...languages.suites import run_suite
from ...records import ChangeKind
from ...workspace.builder import BuildFailed
from ...workspace.project import Project
from ...workspace.sandbox.session import Session
from .merging import TextEdit
from .outcomes import check_of, names_in, tidy

SOURCES = ".tenet/checks"
GROUP_SECONDS = 300  # so that a hanging test does not use up the builder's whole time budget
WHOLE_GROUP = "passes"  # the one check of a script, or of a file whose tests can't be named


class Group(Table):
    """An `[[eval.groups]]` table: a new test file, an edit of one, or an acceptance script."""

    model_config = ConfigDict(extra="forbid")

    name: Text
    file: RepoPath | None = None  # where it runs and is delivered; a script has no such place
    source: RepoPath | None = None  # where it is kept until then
    original: RepoPath | None = None  # for an edit: a copy of the file without it
    tests: tuple[str, ...] = ()  # checks besides the tests that it adds under literal names
    held_out: bool = False

    @property
    def stored_at(self) -> str:
        return self.source or self.file or ""

    @property
    def new_file(self) -> str | None:
        return None if self.original else self.file


@dataclass(frozen=True)
class GroupCode:
    """A group with its text."""

    group: Group
    text: str
    original: str | None = None

    @property
    def edit(self) -> TextEdit:
        return TextEdit(self.original or "", self.text)

    @cached_property
    def added_tests(self) -> list[str]:
        """Raises SyntaxError for broken Python."""
        if not (file := self.group.file):
            return []
        known = names_in(file, self.original or "")
        return [name for name in names_in(file, self.text) if name not in known]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.added_tests, *self.group.tests])) or [WHOLE_GROUP]

    def added_to(self, text: str) -> str:
        """A file that has the new tests already stays as it is: a person may have reworked them."""
        if self.is_all_in(text) or (self.group.held_out and self._names_taken(text)):
            return text
        return self.edit.applied_to(text)

    def ready_to_run(self, text: str) -> str:
        """The builder can't know the held-out tests' names, so its own may have taken one."""
        if not (self.group.held_out and self._names_taken(text)) or self.edit.is_in(text):
            return self.added_to(text)
        if (language := language_of(self.group.file or "")).has_inline_tests:
            return decoded(language.with_tests_of(encoded(text), encoded(self.text)))
        return self.text

    def is_all_in(self, text: str) -> bool:
        """Whether `text` has a test for each name that the group adds."""
        return bool(taken := self._names_taken(text)) and taken == self.added_tests

    def _names_taken(self, text: str) -> list[str]:
        with suppress(SyntaxError, ValueError):
            present = names_in(self.group.file or "", text)
            return [name for name in self.added_tests if name in present]
        return []


@dataclass(frozen=True)
class GroupRun:
    cases: dict[str, Case]
    output: str
    failed: bool  # by its exit status

    def reached(self, code: GroupCode) -> bool:
        """Whether the runner got as far as the group's checks."""
        if code.names == [WHOLE_GROUP]:
            return not (code.group.file and self.failed)
        ran = (name for name, case in self.cases.items() if case.status is not Status.UNCOLLECTED)
        return any(check_of(name, code.names) for name in ran)

    def explained_by(self, failure: BuildFailed | None, code: GroupCode) -> "GroupRun":
        """With the build's errors, if the checks did not run because they don't compile."""
        if failure is None or self.reached(code):
            return self
        details = (case.detail for case in self.cases.values() if case.status in FAILING)
        return GroupRun({}, "\n".join([str(failure), *details]), failed=True)

    def cases_for(self, code: GroupCode) -> dict[str, Case]:
        if code.added_tests or code.group.tests:
            return self._without_other_files(code) if self.reached(code) else self.cases
        failed = self.failed or any(case.status in FAILING for case in self.cases.values())
        detail = tidy(self.output) or "It failed, and printed nothing."
        return {WHOLE_GROUP: Case(Status.FAILED, detail) if failed else Case(Status.PASSED)}

    def _without_other_files(self, code: GroupCode) -> dict[str, Case]:
        """Go and Rust also report other files that don't compile, such as a later group's."""
        return {
            name: case
            for name, case in self.cases.items()
            if case.status is not Status.UNCOLLECTED or case.file in ("", code.group.file)
        }


class CheckSuite(Table):
    """This built-in's keys under `[eval]`."""

    kind: ChangeKind = ChangeKind.FEATURE
    run: str = ""  # runs one test file, whose path is appended or stands for {file}
    groups: tuple[Group, ...] = ()
    taken_over: tuple[str, ...] = ()  # files of checks that were changed on the branch

    def command(self, file: str, workdir: str) -> str:
        path = shlex.quote(posixpath.relpath(file, workdir))
        return self.run.replace("{file}", path) if "{file}" in self.run else f"{self.run} {path}"

    def command_in(self, project: Project, file: str, agent: Agent) -> str:
        """A language whose runner takes no path has a command of its own."""
        scripts = (expanded(guard, project) for guard in guard_commands(agent, project))
        guards = [line.lstrip("@") for script in scripts for line in simple_commands(script)]
        own = language_of(file).test_file_command(project, file, guards)
        return own or self.command(file, project.workdir)

    def run_group(
        self, code: GroupCode, session: Session, project: Project, agent: Agent
    ) -> GroupRun:
        file, script = code.group.file, shlex.join(["bash", "-ec", code.text])
        command = self.command_in(project, file, agent) if file else script
        output, cases = run_suite(command, session, GROUP_SECONDS)
        text = f"it {output.failure}\n{output.text}" if output.limit else output.text
        return GroupRun(cases if file else {}, text, bool(output.failure))

    def codes(self, read: Callable[[str], bytes]) -> tuple[GroupCode, ...]:
        """The held-out groups come last, since one may edit what a visible group wrote."""

        def text(path: str | None) -> str | None:
            return decoded(read(path)) if path else None

        groups = sorted(self.groups, key=lambda group: group.held_out)
        return tuple(GroupCode(g, text(g.stored_at) or "", text(g.original)) for g in groups)


def decoded(content: bytes) -> str:
    """Text that `encoded` turns back into the same bytes."""
    return content.decode(errors="surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
