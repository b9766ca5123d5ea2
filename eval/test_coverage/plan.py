"""Which suites a project has, and how each is run."""

from dataclasses import dataclass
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
from .guards import guarded_suites
from .sandbox.sources import is_test, sources
from .sandbox.suite import CoverageJob, SuiteRun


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
        return list(guarded_suites(language, self.guards, self.project)) or guessed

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
