"""Which suites a project has, and how each is run."""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import model_validator

from tenet.config.models import Lines, RepoPath, Table, Text
from tenet.workspace.project import Project
from tenet.workspace.runners import (
    Runner,
    Suite,
    has_python_tests,
    node_suites,
    pytest_command,
    runner_of,
)
from tenet.workspace.setup.install import NEED_PYTEST

from ..builtin import all_files
from ..sandbox.paths import PYTHON
from .reporting import instrument
from .sandbox.job import CoverageJob, SuiteRun
from .sandbox.sources import is_test, sources

HERE = Path(__file__).parent
# These take test files as arguments, and report each test's error.
REPORTING_RUNNERS = (Runner.PYTEST, Runner.JEST, Runner.VITEST)
C8 = """# installing c8
mkdir -p "$HOME/.tenet/c8" && cd "$HOME/.tenet/c8" && npm install --prefix . c8@10"""
# A script's own coverage and watching would fight ours.
OWN_FLAGS = re.compile(
    r"\s--(?:coverage[.A-Z][\w.-]*(?:=\S+|\s+(?!-)\S+)?|(?:(?:no-)?coverage|watch\w*|ui|bail)(?:=\S+)?(?=\s|$))"
)


class CoverageOptions(Table):
    command: Text | None = None
    report: RepoPath | None = None
    source: Lines = ()
    exclude: Lines = ()
    tests: Lines = ()

    @model_validator(mode="after")
    def _measurable(self) -> Self:
        if self.report and not self.command:
            raise ValueError("report needs the command that writes it")
        if self.command and not self.report and runner_of(self.command) is Runner.OTHER:
            raise ValueError(
                "command names no test runner that Tenet can measure, so it needs report: "
                "the LCOV or Cobertura file that it writes"
            )
        return self


@dataclass(frozen=True)
class CoveragePlan:
    project: Project
    options: CoverageOptions

    @cached_property
    def suites(self) -> list[Suite]:
        project, run = self.project, self.options.command
        if run:
            return [Suite(Runner.OTHER if self.options.report else runner_of(run), run)]
        paths = [p for p in all_files(project) if not self.is_test(p)]
        python = project.uses_python or has_python_tests(project)
        if python and sources(paths, PYTHON, self.options.source):
            return [Suite(Runner.PYTEST, pytest_command(project)), *node_suites(project)]
        return node_suites(project)

    def is_test(self, path: str) -> bool:
        return not path.startswith("../") and is_test(path, self.options.tests)

    def instrumented(self, suite: Suite, out: str, files: list[str]) -> tuple[str, dict[str, str]]:
        """The runner's command, for these test files or else all, with a result for each test."""
        command = suite.command
        if suite.runner in (Runner.JEST, Runner.VITEST):
            command = re.sub(r"\bvitest (watch|dev)\b", "vitest", OWN_FLAGS.sub("", command))
            once = "--ci --watchAll=false" if suite.runner is Runner.JEST else "--watch=false"
            command = f"{command} {once}"
        return instrument(f"{command} {shlex.join(files)}".strip(), self.project, out)

    def job(self, io: str) -> CoverageJob:
        """Each suite leaves its results in a numbered folder of `io`."""
        suites, options = [], self.options
        for number, suite in enumerate(self.suites):
            out, report = f"{io}/{number}", options.report or ""
            command, env = self.instrumented(suite, out, [])
            run = SuiteRun(suite.runner, suite.folder, suite.before, command, env, out, report)
            suites.append(run)
        return CoverageJob(suites, options.source, options.exclude, options.tests)


def tools_for(suite: Suite) -> list[str]:
    """The commands that install its coverage tool. The first line of each is its title."""
    match suite.runner:
        case Runner.PYTEST:
            return [NEED_PYTEST, (HERE / "coverage.sh").read_text()]
        case Runner.VITEST:
            title, _, script = (HERE / "vitest.sh").read_text().partition("\n")
            return [f"{title}\nfolder={shlex.quote(suite.folder)}\n{script}"]
        case Runner.NODE:
            return [C8]
    return []
