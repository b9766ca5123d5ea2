"""Which suites a project has, and how each is run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from pydantic import model_validator

from tenet.config.models import Lines, RepoPath, Table, Text
from tenet.languages import LANGUAGES, UNKNOWN
from tenet.languages.base import Language, Suite
from tenet.languages.suites import activate_reporters
from tenet.workspace.project import Project
from tenet.workspace.sandbox.base import Sandbox

from ..builtin import all_files
from .sandbox.sources import is_test, sources
from .sandbox.suite import CoverageJob, SuiteRun

# Their coverage is switched on through the environment, so anything may start the runner.
MEASURED_THROUGH_WRAPPERS = ("python", "go", "rust")
WRAPPER = re.compile(
    r"\b(make|just|task|hatch|poe|pdm|invoke|tox|nox|manage\.py|django(-admin)?|setup\.py)\s.*test"
    r"|\b(tox|nox)\b(?!.*\b(lint|typ|mypy|docs|format|style|pre-commit))|-m\s+unittest\b"
    r"|(^|&&|\b(python[\d.]*|sh|bash|run))\s*\S*\b(run[-_]?)?tests?(\.py|\.sh)?(\s|$)(?<!^test )"
)
COMPOUND = re.compile(r"[;&|<>\n]")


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
        if self.command and not self.report and not _suite_for(self.command):
            raise ValueError(
                "command names no test runner that Tenet can measure, so it needs report: "
                "the LCOV, Cobertura or Go coverage file that it writes"
            )
        return self


@dataclass(frozen=True)
class CoveragePlan:
    project: Project
    options: CoverageOptions
    guards: tuple[str, ...] = ()

    @cached_property
    def suites(self) -> list[Suite]:
        options = self.options
        if options.command:
            known = None if options.report else _suite_for(options.command)
            return [known or Suite(UNKNOWN, "", options.command)]
        paths = [path for path in all_files(self.project) if not self.is_test(path)]
        used = (each for each in LANGUAGES if sources(paths, each.suffixes, options.source))
        return [suite for language in used for suite in self._suites_of(language)]

    def _suites_of(self, language: Language) -> list[Suite]:
        """The guards that run its tests, or else the runner that the project seems to use."""
        guessed = language.coverage_suites(self.project)
        if any(suite.before + suite.command in self.guards for suite in guessed):
            return guessed
        return list(self._guarded_suites(language, bool(guessed))) or guessed

    def _guarded_suites(self, language: Language, is_project: bool) -> Iterator[Suite]:
        wraps = language.name in MEASURED_THROUGH_WRAPPERS
        for guard in self.guards:
            suite = language.suite_for(guard)
            if suite and not COMPOUND.search(guard):
                yield suite
            elif suite and wraps:
                yield replace(suite, takes_files=False)
            elif wraps and is_project and not _suite_for(guard) and WRAPPER.search(guard):
                yield Suite(language, "", guard)

    def is_test(self, path: str) -> bool:
        return not path.startswith("../") and is_test(path, self.options.tests)

    def job(self, sandbox: Sandbox) -> CoverageJob:
        """Each suite leaves its results in a numbered folder of `Sandbox.io`."""
        runs = [self._run(it, sandbox, f"{sandbox.io}/{n}") for n, it in enumerate(self.suites)]
        return CoverageJob(runs, self.options.source, self.options.exclude, self.options.tests)

    def _run(self, suite: Suite, sandbox: Sandbox, out: str) -> SuiteRun:
        return SuiteRun(
            script=f"tenet_{suite.language.name}.cover",
            suffixes=suite.language.suffixes,
            runner=suite.runner,
            folder=suite.folder,
            before=activate_reporters(sandbox, sandbox.run, out) + suite.before,
            command=suite.language.plain_command(suite),
            out=out,
            report=self.options.report or "",
            source_given=bool(self.options.source),
        )


def _suite_for(command: str) -> Suite | None:
    return next(filter(None, (language.suite_for(command) for language in LANGUAGES)), None)
