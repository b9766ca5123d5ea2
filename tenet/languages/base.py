"""What Tenet needs to know about a language. A subclass overrides what applies to it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..config.models import Agent
from ..workspace.project import Project
from ..workspace.recipe import BuildCommands
from ..workspace.sandbox.base import Sandbox
from ..workspace.sandbox.session import Session
from ..workspace.sandbox.toolchain import Toolchain
from .results import Case
from .usage import OutputUsage

USUAL_TEST_NAME = r"(^|/)(tests?([-_][^/]*)?|[^/]*[-_.](tests?|spec))"  # without its ending


@dataclass(frozen=True)
class Suite:
    """One run of a test runner."""

    language: "Language"
    runner: str  # such as pytest or jest
    command: str  # the runner alone
    folder: str = "."  # from the working folder
    before: str = ""  # shell commands to run first, which enter `folder` and build
    checks: tuple[str, ...] = ()  # the test script's other steps, such as a linter
    takes_files: bool = False  # whether it takes test files as arguments, and reports each error


@dataclass(frozen=True)
class ScriptCommand:
    """How to run an eval script."""

    command: str
    harness: Path | None = None  # calls the script's `evaluate`; mounted under `Sandbox.run`
    tools: tuple[str, ...] = ()  # commands that install what it needs


@dataclass(frozen=True)
class LockFile:
    """A lock file, and how to bring it up to date with its manifests."""

    name: str
    command: str  # runs in the file's folder, and changes as little as the tool allows
    also_writes: tuple[str, ...] = ()
    # A pattern for the end of a mirror's address, and the public address that it stands for.
    public_urls: tuple[tuple[str, str], ...] = ()


class EntryPoint(NamedTuple):
    """A command that the project gives its users."""

    name: str
    target: str  # module:function, a module, or a file
    runner: str


class Language:
    """Its methods read a project's files and return commands. They never run anything.

    The defaults describe a language that Tenet knows nothing about.
    """

    name = "other"

    # Detecting

    suffixes: tuple[str, ...] = ()
    project_files: tuple[str, ...] = ()  # a folder with one of these is a project
    workspace_files: tuple[str, ...] = ()  # other files that its lock file follows from
    manifests = ""  # a regular expression for the names of files that decide what is installed
    test_globs: tuple[str, ...] = ("**/*_test.*", "**/*_spec.*")  # tests beside the source
    test_files = ""  # a regular expression for test paths
    runner_files = ""  # and one for the names of files that decide how its tests and linters run

    def is_workspace_root(self, project: Project) -> bool:
        """Whether the projects in the folders below belong to this one."""
        return False

    def entry_points(self, project: Project) -> Iterable[EntryPoint]:
        return ()

    # Installing

    dependency_folders: tuple[str, ...] = ()  # path endings of installed dependencies
    installing_env: ClassVar[dict[str, str]] = {}
    offline_env: ClassVar[dict[str, str]] = {}
    home_folders: ClassVar[dict[str, str]] = {}  # see `Variables`

    def environment(self, sandbox: Sandbox, agent: Agent, workdir: str) -> dict[str, str]:
        """Variables for every command. A `PATH` here is added to the others."""
        return {}

    def prepare(self, project: Project, agent: Agent, toolchain: Toolchain) -> list[str]:
        """Commands that choose the interpreter. They run before any setup, the user's too."""
        return []

    def install(self, project: Project, locked: bool) -> list[str]:
        """The usual setup. Without `locked`, a manifest may be newer than its lock file."""
        return []

    def lock_file(self, project: Project) -> LockFile | None:
        """The lock file in the working folder. Its command runs no package's scripts."""
        return None

    def build_tools(self, project: Project, agent: Agent) -> list[str]:
        """Commands that install what an offline build needs. They run after any setup."""
        return []

    def setup_inputs(self, project: Project) -> list[str]:
        """Facts besides the manifests that, when they change, need a new setup."""
        return []

    def repair_setup(self, session: Session) -> list[str]:
        """Commands that make what setup installed use the candidate's source."""
        return []

    # Building

    builds_first = False  # whether its build runs before the build steps of the user's setup

    def build(
        self, project: Project, agent: Agent, usage: OutputUsage, repeated: Sequence[str]
    ) -> BuildCommands:
        """What to build, besides the commands of the user's setup that are `repeated`."""
        return BuildCommands()

    def build_caches(self, installed: Path) -> Iterable[Path]:
        """Files in or at a path that setup added, which would make a build skip its work."""
        return ()

    # Running tests and reading their results

    reporter: Path | None = None  # a folder with an `activate.sh`; suites.py has the contract
    compiles_tests_together = False  # so that one file that does not compile stops the others

    def suites(self, project: Project) -> list[Suite]:
        return []

    def test_commands(self, project: Project) -> list[str]:
        """The default guards."""
        return [suite.before + suite.command for suite in self.suites(project)]

    def logged_results(self, log: str) -> Iterable[tuple[str, Case]]:
        """Each test's name and result, from a log that the reporter passed on unread."""
        return ()

    def printed_results(self, lines: list[str]) -> Iterable[tuple[str, Case]]:
        """Each test's name and result, from what a runner printed."""
        return ()

    def test_names(self, path: str, source: str) -> list[str]:
        """The tests that a file defines under literal names. May raise SyntaxError."""
        return []

    def test_file_command(self, project: Project, path: str, guards: Sequence[str]) -> str | None:
        """How to run the tests of one file, where the runner does not take a path.

        `guards` has the command lines that the guards run, whose options decide what is compiled.
        """
        return None

    def eval_script(self, script: str, text: str, sandbox: Sandbox) -> ScriptCommand | None:
        """How to run the eval at the path `script`. None leaves it to the file's first line."""
        return None

    # Tests inside source files

    has_inline_tests = False

    def test_spans(self, source: bytes) -> list[range]:
        """The offsets of the bytes that are compiled only for tests."""
        return []

    def test_lines(self, source: bytes) -> list[range]:
        """The lines of `test_spans`, counted from 1."""
        return [
            range(source.count(b"\n", 0, span.start) + 1, source.count(b"\n", 0, span.stop - 1) + 2)
            for span in self.test_spans(source)
        ]

    def split_tests(self, source: bytes) -> tuple[bytes, bytes]:
        """The code alone, and its tests alone. The rest is blank, so every offset stays."""
        code, tests = bytearray(source), bytearray(re.sub(rb"[^\n]", b" ", source))
        for span in self.test_spans(source):
            part = slice(span.start, span.stop)
            code[part], tests[part] = tests[part], code[part]
        return bytes(code), bytes(tests)

    def with_tests_of(self, source: bytes, other: bytes) -> bytes:
        """`source`, with the tests of another version of the file in place of its own."""
        return source

    def examples(self, source: bytes) -> list[bytes]:
        """What the test runner reads from the file's comments, such as doctests."""
        return []

    # Measuring coverage

    # Runs in the sandbox on Python 3.8, alone. Its `cover(suite, files, run)` calls
    # `run(command, env)`, which gives the exit status and the output. It returns an LCOV or
    # Cobertura report, and whether the runner found no tests.
    coverage_script: Path | None = None
    # Whether `cover` keeps its results in `{suite.out}/data`, and reports those it finds there too.
    adds_to_coverage = False

    def coverage_suites(self, project: Project) -> list[Suite]:
        return self.suites(project) if self.coverage_script else []

    def suite_for(self, command: str) -> Suite | None:
        """A user's command as a suite, if it runs a runner whose coverage can be measured."""
        return None

    def coverage_tools(self, suite: Suite) -> list[str]:
        """Commands that install the coverage tool. The first line of each is its title."""
        return []

    def plain_command(self, suite: Suite) -> str:
        """The suite's command, made to run once and to measure no coverage of its own."""
        return suite.command
