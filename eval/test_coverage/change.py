"""A change to the tests: what it newly covers, and how to run just its tests."""

import posixpath
from dataclasses import dataclass
from functools import cached_property

from tenet.judge.diff import Diff
from tenet.judge.eval_runner import EvalRunner
from tenet.workspace.project import Project

from ..sandbox.paths import TEST_MODULE
from .plan import CoveragePlan
from .reruns import Edit, FileCoverage, Measured, Rerun, measure, rerun

NO_SUITE = -1


@dataclass(frozen=True)
class Change:
    """Paths start at the working folder. A suite is known by its place in the plan."""

    eval_runner: EvalRunner
    plan: CoveragePlan
    diff: Diff

    @cached_property
    def before(self) -> Measured:
        return measure(self.eval_runner, self.plan, self.diff.old)

    @cached_property
    def after(self) -> Measured:
        return measure(self.eval_runner, self.plan, self.diff.new)

    @cached_property
    def paths(self) -> list[str]:
        return [posixpath.relpath(path, self.plan.project.workdir) for path in self.diff.paths]

    @cached_property
    def gained(self) -> dict[str, list[int]]:
        """The lines that run, or take a branch, for the first time."""
        found = {}
        for path, new in self.after.files.items():
            old = self.covered_before(path)
            lines = {n for n, hit in new.lines.items() if hit and not old.lines.get(n)}
            lines |= {n for n, count in new.taken.items() if count > old.taken.get(n, 0)}
            if lines:
                found[path] = sorted(lines)
        return found

    def covered_before(self, path: str) -> FileCoverage:
        return self.before.files.get(path, FileCoverage(lines={}, taken={}))

    def text(self, path: str) -> str:
        return self._project(self.diff.new).text(path).replace("\r\n", "\n")

    def suite_of(self, path: str) -> int:
        """The innermost suite that could run the file. Of several, one that has new tests."""
        owners = [
            (len(suite.folder), self.has_new_tests(index), index)
            for index, suite in enumerate(self.plan.suites)
            if path.endswith(suite.language.suffixes or "")
            and (suite.folder == "." or path.startswith(f"{suite.folder}/"))
        ]
        return max(owners)[-1] if owners else NO_SUITE

    def has_new_tests(self, index: int) -> bool:
        return bool(self.after.tests[index].keys() - self.before.tests[index].keys())

    def rerun(self, index: int, commit: str, seed: int, edit: Edit | None = None) -> Rerun:
        """The changed test files that the commit has, or the whole suite if a helper changed."""
        suite = self.plan.suites[index]
        changed = [path for path in self.paths if not path.endswith(("/__init__.py", ".snap"))]
        files = []
        if suite.takes_files and all(map(TEST_MODULE.search, changed)):
            old, new = self._project(commit), self._project(self.diff.new)
            mine = (p for p in changed if self.suite_of(p) == index and old.has(p) and new.has(p))
            files = [posixpath.relpath(path, suite.folder) for path in mine]
        return rerun(self.eval_runner, commit, suite, files, seed, edit)

    def _project(self, commit: str) -> Project:
        return self.eval_runner.workspace.project(self.eval_runner.workspace.view(commit))
