"""A change to the tests: what it newly covers, and running its tests again for the audit."""

import posixpath
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tenet.judge.diff import Diff
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.regression import GuardRun
from tenet.languages.base import Suite
from tenet.languages.results import Case
from tenet.languages.rust.sandbox.inline_tests import inline_test_lines
from tenet.languages.suites import run_suite
from tenet.text import clip
from tenet.workspace.project import Project
from tenet.workspace.sandbox.process import Output

from ..sandbox.paths import RUST, TEST_MODULE
from .failures import IsTestLine, failed_assertions
from .plan import CoveragePlan
from .runs import CommitCoverage, CoverageEval, FileCoverage, statuses

NO_SUITE = -1


class Rerun(GuardRun):
    asserted: frozenset[str]  # tests that failed an assertion; "" stands for an unnamed one

    @property
    def crashed(self) -> bool:
        """Whether it failed with no test results.

        A run with results may fail just on a coverage threshold, which is no crash.
        """
        return bool(self.failure and not self.tests)

    def stopped_short_of(self, other: "Rerun") -> bool:
        """Whether it failed without some of the other's tests, as when a package can't compile."""
        return self.crashed or bool(self.failure and other.tests.keys() - self.tests.keys())


class Edit(NamedTuple):
    """Replacement text for a file during one rerun."""

    path: str
    text: str


@dataclass(frozen=True)
class CoverageChange:
    """Paths are relative to the working folder. A suite is identified by its index in the plan."""

    eval_runner: EvalRunner
    plan: CoveragePlan
    diff: Diff

    @cached_property
    def before(self) -> CommitCoverage:
        return CoverageEval.detail_of(self.eval_runner, self.diff.old)

    @cached_property
    def after(self) -> CommitCoverage:
        return CoverageEval.detail_of(self.eval_runner, self.diff.new)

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
        """Numbered as the lines are now: a test that is added to a source file moves them."""
        old = self.before.files.get(path, FileCoverage(lines={}, taken={}))
        if path not in self.paths:
            return old
        texts = (self._project(commit).text(path) for commit in (self.diff.old, self.diff.new))
        moved = dict(zip(*map(_source_lines, texts), strict=False))
        return FileCoverage(
            lines={moved[n]: hit for n, hit in old.lines.items() if n in moved},
            taken={moved[n]: count for n, count in old.taken.items() if n in moved},
        )

    def is_test_line(self, path: str, line: int) -> bool:
        in_source = path.endswith(RUST) and line in inline_test_lines(self.text(path))
        return in_source or self.plan.is_test(path)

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
        """Run a suite's new tests, or else its changed files, in a fresh tree, without coverage."""
        runner, workspace = self.eval_runner, self.eval_runner.workspace
        suite, files = self.plan.suites[index], shlex.join(self._test_files(index, commit))
        command = f"{suite.before}{suite.language.plain_command(suite)} {files}".strip()
        with TemporaryDirectory(dir=workspace.folder) as folder:
            if edit:
                Path(folder, "text").write_bytes(edit.text.encode(errors="surrogateescape"))
                copy = shlex.join(["cp", f"{workspace.sandbox.run}/edit/text", f"./{edit.path}"])
                command = f"{copy} && {{ {command}\n}}"
            env, mounts = {"PYTHONHASHSEED": str(seed)}, {"edit": Path(folder)}
            env |= self.after.env if commit == self.diff.new else {}
            with workspace.open(workspace.view(commit), env, mounts, runner.files.protected) as it:
                output, cases = run_suite(command, it, 3 * runner.seconds + 10)
        return _read_rerun(suite, output, cases, self.is_test_line)

    def _test_files(self, index: int, commit: str) -> list[str]:
        """The changed test files that the commit has. Empty if the whole suite must run."""
        suite = self.plan.suites[index]
        changed = [path for path in self.paths if not path.endswith(("/__init__.py", ".snap"))]
        if not (suite.takes_files and all(map(TEST_MODULE.search, changed))):
            return []
        old, new = self._project(commit), self._project(self.diff.new)
        mine = (p for p in changed if self.suite_of(p) == index and old.has(p) and new.has(p))
        return [posixpath.relpath(path, suite.folder) for path in mine]

    def _project(self, commit: str) -> Project:
        return self.eval_runner.workspace.project(self.eval_runner.workspace.view(commit))


def _source_lines(text: str) -> list[int]:
    """The numbers of a Rust file's lines that are neither blank nor test code."""
    tests = inline_test_lines(text)
    return [n for n, line in enumerate(text.split("\n"), 1) if line.strip() and n not in tests]


def _read_rerun(
    suite: Suite, output: Output, cases: dict[str, Case], is_test_line: IsTestLine
) -> Rerun:
    return Rerun(
        failure=output.failure,
        tests=statuses(cases),
        output=clip(output.text, 4000),
        seconds=output.seconds,
        asserted=frozenset(failed_assertions(suite, output, cases, is_test_line)),
    )
