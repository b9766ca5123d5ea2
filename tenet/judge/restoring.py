"""Running changed source under the base's tests and settings, to see what their edits hide."""

import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from ..languages import language_of
from ..languages.results import Status
from ..records import GuardReport
from ..text import counted, listing
from ..workspace.git.repository import Entry
from .diff import Diff, Refusal
from .file_kinds import RUNNER_FILE, test_side
from .regression import WHOLE, GuardComparison
from .trial import CandidateRuns

REWRITES_RESULTS = re.compile(
    r"def\s+pytest_(runtest_(makereport|call|protocol|logreport)|pyfunc_call|runtestloop"
    r"|sessionfinish|collection_modifyitems|report_teststatus)\b|testResultsProcessor"
)
# The rest of a package.json, such as its exports and version, belongs to the source.
PACKAGE_SETTINGS = ("scripts", "config", "jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig")


def runner_hooks(diff: Diff) -> list[str]:
    """The files to which the diff adds a hook that could rewrite the results of tests."""
    return [path for path, text in diff.added.items() if REWRITES_RESULTS.search(text)]


@dataclass(frozen=True)
class EditedTestsCheck:
    command: str
    diff: Diff
    scripts: list[str]  # the files that the command runs
    head: GuardComparison  # the candidate's accepted run against the base
    trial_with: Callable[[list[Entry]], CandidateRuns]  # of the candidate with these files put back

    def require_base_tests(self) -> None:
        """For an agent that improves code: it must pass the base's own tests and settings."""
        undo = [*self._tests, *self._settings]
        if undo and set(undo) != set(self.diff.undo):
            self._require_passing(undo)

    def review_edits(self, report: GuardReport) -> GuardReport:
        """For a change that may edit tests: `report`, with the tests that it changed or removed."""
        head, failures = self.head, self._old_failures
        self._require_removal_by_edit()
        doubts = (*self._doubt_settings(), *self._doubt_removals())
        changed = [t for t in head.base.passed if t in failures and head.status(t) is Status.PASSED]
        if not head.base.tests and WHOLE in failures:
            changed = [entry.path for entry in self._tests]
        return report.replace(
            changed_tests=tuple(changed), removed_tests=tuple(head.lost), doubts=doubts
        )

    def _require_passing(self, undo: list[Entry], only: set[str] | None = None) -> None:
        if (found := self.trial_with(undo).settle(only=only)).regression:
            raise Refusal(
                f"the guard `{self.command}` passes only because {_paths(undo)} changed: "
                f"with the base's tests and settings it {found.regression}",
                found.changes.run.output,
            )

    def _require_removal_by_edit(self) -> None:
        """Refuse a test that is still missing with its file restored: something else hid it."""
        if not (lost := self.head.lost):
            return
        restored, by_settings = self._base_tests, set[str]()
        away = _deselected(restored)
        if self._settings:
            by_settings = away - _deselected(self._with_base_files.changes())
        # The runner may find nothing at all if its settings follow tests that moved.
        edited, moved = self._edited(lost), not restored.run.tests
        hidden = {t for t in lost if t in away and (t not in edited or t in by_settings)}
        if hidden := hidden - edited if moved else hidden:
            what = self.head.describe(hidden)
            raise Refusal(
                f"the guard `{self.command}` {what}: a test may go only by an edit of its file",
                self.head.run.output,
            )

    def _doubt_settings(self) -> list[str]:
        """Refuse failures hidden by new settings. A fixture or import path is only a doubt."""
        if not (self._settings and self._old_failures):
            return []
        if not (helped := self._old_failures - self._base_tests.faults() - set(self.head.lost)):
            return []
        hooks, restored = runner_hooks(self.diff), self._with_base_files.changes()
        fixtures = [e for e in self._settings if _is(e, "conftest.py") and e.path not in hooks]
        ran = helped if hooks else helped - restored.not_loaded
        if ran and (settings := [e for e in self._settings if e not in fixtures]):
            self._require_passing([*map(self._settings_only, settings)], ran)
        if not (tests := [test for test in self.head.base.tests if test in helped]):
            return []
        return [f"Some tests pass only because {_paths(self._settings)} changed: {listing(tests)}."]

    def _doubt_removals(self) -> list[str]:
        head = self.head
        if not head.lost or any(head.run.tests[name] is Status.PASSED for name in head.added):
            return []
        restored = self._with_base_files.changes()
        if not (sound := [test for test in head.lost if restored.status(test) is Status.PASSED]):
            return []
        return [
            f"The change drops or skips {counted(len(sound), 'test')} that the new source still "
            f"passes, and adds none: {listing(sound)}."
        ]

    @cached_property
    def _old_failures(self) -> set[str]:
        """The base's tests that the new source fails. Run twice, to leave out flaky ones."""
        if not (self._tests or self._settings):
            return set()
        faults = self._with_base_files.changes().faults()
        return faults and faults & self._with_base_files.changes(1).faults()

    @cached_property
    def _with_base_files(self) -> CandidateRuns:
        return self.trial_with([*self._tests, *map(self._settings_only, self._settings)])

    @cached_property
    def _base_tests(self) -> GuardComparison:
        """The base's tests under the candidate's settings."""
        return self.trial_with(self._tests).changes()

    def _edited(self, tests: list[str]) -> set[str]:
        """Those whose own file changed. For a doctest, that is a source file."""
        paths, files = set(filter(self._may_edit_tests, self.diff.paths)), self.head.base.files
        modules = tuple(f"{posixpath.splitext(path)[0].replace('/', '.')}." for path in paths)
        starts = (*modules, *(f"{path}: " for path in paths))
        return {t for t in tests if files.get(t) in paths or t.startswith(starts)}

    def _may_edit_tests(self, path: str) -> bool:
        """False for a source file with tests in it, if only the code around them changed."""
        language = language_of(path)
        if not language.has_inline_tests or path in self._test_side:
            return True
        before, after = (
            (language.split_tests(text)[1].split(), language.examples(text))
            for text in self.diff.contents(path)
        )
        return before != after

    @cached_property
    def _test_side(self) -> set[str]:
        return test_side(self.diff)

    @cached_property
    def _tests(self) -> list[Entry]:
        paths = self._test_side - {entry.path for entry in self._settings}
        others = (entry for entry in self.diff.undo if entry.path not in paths)
        inline = filter(None, map(self._with_old_tests, others))
        return [*(entry for entry in self.diff.undo if entry.path in paths), *inline]

    def _with_old_tests(self, old: Entry) -> Entry | None:
        """The candidate's source file with the base's tests in it, if those in it have changed."""
        language = language_of(old.path)
        before, after = self.diff.contents(old.path) if language.has_inline_tests else (b"", b"")
        if not (before and after) or (restored := language.with_tests_of(after, before)) == after:
            return None
        return replace(old, blob=self.diff.mirror.new_blob(restored))

    @cached_property
    def _settings(self) -> list[Entry]:
        """In `node test.js` the script is the test. A shell script picks the tests to run."""
        tests = {path for path in self._test_side if not path.endswith(".sh")}
        scripts = set(self.scripts) - tests
        return [e for e in self.diff.undo if RUNNER_FILE.search(e.path) or e.path in scripts]

    def _settings_only(self, old: Entry) -> Entry:
        """The candidate's package.json with the base's settings. Any other file as it was."""
        mirror = self.diff.mirror
        if not _is(old, "package.json"):
            return old
        new = next(entry for entry in self.diff.entries if entry.path == old.path)
        try:
            was, now = (dict(json.loads(mirror.read(entry))) for entry in (old, new))
        except (ValueError, TypeError):
            return old
        if all(was.get(key) == now.get(key) for key in PACKAGE_SETTINGS):
            return new
        merged = {key: value for key, value in now.items() if key not in PACKAGE_SETTINGS}
        merged |= {key: was[key] for key in PACKAGE_SETTINGS if key in was}
        return replace(old, blob=mirror.new_blob(f"{json.dumps(merged, indent=2)}\n".encode()))


def _deselected(changes: GuardComparison) -> set[str]:
    return set(changes.lost) - changes.not_loaded


def _is(entry: Entry, name: str) -> bool:
    return posixpath.basename(entry.path) == name


def _paths(entries: list[Entry]) -> str:
    return listing([entry.path for entry in entries])
