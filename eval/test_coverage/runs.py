"""The coverage eval, which keeps what each run saw: for the audit, and for new tests to add to."""

import json
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from tenet.judge.diff import Refusal
from tenet.judge.new_tests import SelectedTests
from tenet.judge.pipes import Stages
from tenet.judge.regression import GuardRun
from tenet.languages.reports import read_report
from tenet.languages.results import Case, Status
from tenet.languages.suites import REPORT
from tenet.records import Record
from tenet.workspace.sandbox.process import Output
from tenet.workspace.sandbox.session import Session
from tenet.workspace.views import View
from tenet.workspace.workspace import Workspace

from ..builtin import MAX_OBSERVATION_BYTES
from ..detail import DetailedEval
from .sandbox.suite import COVERED_FILE, DATA_FILE


class FileCoverage(Record):
    lines: dict[int, bool]
    taken: dict[int, int]  # the number of branches taken, by line


class CommitCoverage(Record):
    files: dict[str, FileCoverage]
    rewritten: tuple[str, ...]  # source that was changed while the tests ran
    tests: list[dict[str, Status]]  # for each suite
    env: dict[str, str]  # what made the runners leave the old tests out, if they did
    data: Path  # a folder with what the coverage tools recorded


@dataclass(frozen=True, kw_only=True)
class CoverageEval(DetailedEval[CommitCoverage]):
    suites: tuple[str, ...]  # the command of each, as a guard would have it
    earlier: CommitCoverage | None = None  # the run that this one adds to

    def extending(self, earlier: View, tests: SelectedTests) -> Self:
        return replace(self, earlier=self.latest[earlier.tree], env=tests.env)

    def save_run(self, tree: str, folder: Path) -> None:
        run = self.latest[tree]
        shutil.copytree(run.data, folder / "data")
        (folder / "coverage.json").write_text(run.model_dump_json())

    def load_run(self, tree: str, folder: Path) -> None:
        run = CommitCoverage.model_validate_json((folder / "coverage.json").read_bytes())
        self.latest[tree] = run.replace(data=folder / "data")

    def guard_run(self, tree: str, guard: str) -> GuardRun | None:
        if guard not in self.suites or tree not in self.latest:
            return None
        tests = self.latest[tree].tests[self.suites.index(guard)]
        return GuardRun(failure="", tests=tests, output="", seconds=0)

    def execute(
        self, workspace: Workspace, view: View, session: Session, limit: float, alone: bool
    ) -> tuple[Output, Stages]:
        """The tools' own data goes from one sandbox to the next, and is not unpacked outside."""
        if self.earlier:
            shutil.copytree(self.earlier.data, session.folder / "io", dirs_exist_ok=True)
        return super().execute(workspace, view, session, limit, alone)

    def read_detail(self, workspace: Workspace, session: Session, output: Output) -> CommitCoverage:
        data = Path(tempfile.mkdtemp(prefix="coverage-", dir=workspace.folder))
        for name in map(DATA_FILE.format, range(len(self.suites)) if self.extendable else ()):
            (data / name).write_bytes(session.left(name))
        tests = [self._results(session, number) for number in range(len(self.suites))]
        try:
            covered = json.loads(session.left(COVERED_FILE, MAX_OBSERVATION_BYTES))
            return CommitCoverage(**covered, tests=tests, env=dict(self.env), data=data)
        except (ValueError, TypeError):
            raise Refusal(f"the {self.name} left no readable result") from None

    def _results(self, session: Session, suite: int) -> dict[str, Status]:
        output, report = (session.left(f"{suite}/{name}") for name in ("output", REPORT))
        found = statuses(read_report(output.decode(errors="replace"), report))
        # A test that was left out keeps its earlier result.
        return found | self.earlier.tests[suite] if self.earlier else found


def statuses(cases: dict[str, Case]) -> dict[str, Status]:
    return {name: case.status for name, case in cases.items()}
