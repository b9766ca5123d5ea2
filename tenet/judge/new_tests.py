"""Recognising a change that only adds tests, so that a round can run those alone."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..languages import language_of
from .diff import Diff
from .file_kinds import NAMED_AS_TEST, RUNNER_FILE, is_test_code
from .syntax import MODULE, Statement, parse

LONGEST_VARIABLE = 100_000  # Linux allows 128 KB


@dataclass(frozen=True)
class SelectedTests:
    """A request to the test runners. One that can't follow it runs more, which is harmless."""

    files: Mapping[str, list[str]]  # the files to run, each with the names of its tests to skip

    @property
    def fits(self) -> bool:
        return len(json.dumps(self.files)) < LONGEST_VARIABLE

    @property
    def env(self) -> dict[str, str]:
        return {"TENET_ONLY": json.dumps(self.files)}


def new_tests(diff: Diff, paths: Sequence[str] | None = None) -> SelectedTests | None:
    """None unless every changed file, or each of `paths`, is a test file that only grows."""
    files = {}
    for path in diff.paths if paths is None else paths:
        before, after = diff.contents(path)
        if path.endswith("/__init__.py") and path in diff.created and not after.strip():
            continue
        if (skipped := _unchanged_tests(path, before, after)) is None:
            return None
        files[path] = skipped
    return found if files and (found := SelectedTests(files)).fits else None


def _unchanged_tests(path: str, before: bytes, after: bytes) -> list[str] | None:
    """The old tests' names, except those that a runner could confuse with a new test's."""
    if not (after and is_test_code(path)) or RUNNER_FILE.search(path):
        return None
    try:
        old, new = (
            Counter(language_of(path).test_names(path, text.decode("utf-8-sig")))
            for text in (before, after)
        )
    except (SyntaxError, ValueError, RecursionError):
        return None
    if not (new or NAMED_AS_TEST.search(path)) or not _only_grows(path, before, after, [*new]):
        return None
    added = new - old
    return [name for name in old if not any(title.endswith(name) for title in added)]


def _only_grows(path: str, before: bytes, after: bytes, tests: list[str]) -> bool:
    """Only the top level and groups of tests may gain statements, and only imports may change."""
    old, new = parse(path, before), parse(path, after)
    if old is None or new is None:
        return False
    endings = tuple(f".{test}" for test in tests)
    nested = [name for name in new if name.endswith(endings)]
    for name in (name for name in old if old[name] != new.get(name)):
        is_group = name == MODULE or any(test.startswith(f"{name}.") for test in nested)
        remaining = iter(new.get(name, []))
        if not (is_group and all(each in remaining for each in old[name] if not _imports(each))):
            return False
    return True


def _imports(statement: Statement) -> bool:
    kind = statement.node.type
    return kind.startswith("import_") or ("declaration" in kind and "require" in statement.words)
