"""The tests that a change to the source can affect, going by what they call on the base.

This is a guess that saves time in a round. The whole suite runs before a gain is delivered.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from .call_map import CallMap, functions_in, is_mapped
from .diff import Diff
from .file_kinds import is_test_code
from .new_tests import SelectedTests, new_tests

NOT_RUN = re.compile(
    r"(?i)\.(md|mdx|rst|pyi|d\.[cm]?ts)$|(^|/)(changes|changelog|history|news)(\.txt)?$"
)


@dataclass(frozen=True)
class SourceChange:
    """What has changed in a file that the base has too."""

    functions: set[str]
    anything_else: bool  # such as an import, a constant, a decorator or a new method

    @classmethod
    def of(cls, path: str, before: bytes, after: bytes) -> "SourceChange":
        (old, old_rest), (new, new_rest) = _parts(path, before), _parts(path, after)
        new_method = any("." in name for name in new.keys() - old.keys())
        changed = {name for name in old if old[name] != new.get(name)}
        return cls(changed, new_method or old_rest != new_rest)


def can_select(diff: Diff) -> bool:
    """Whether the diff changes only mapped source and documents, and adds to tests."""
    tests = [path for path in diff.paths if not (is_mapped(path) or NOT_RUN.search(path))]
    only_adds = not tests or new_tests(diff, tests)
    return bool(only_adds) and any(map(is_mapped, diff.paths))


def affected_tests(diff: Diff, calls: CallMap) -> SelectedTests | None:
    """None where any test may be affected."""
    if not can_select(diff):
        return None
    chosen = 0
    for path in filter(is_mapped, set(diff.paths) - diff.created):
        if not (callers := _callers(path, SourceChange.of(path, *diff.contents(path)), calls)):
            return None
        chosen |= callers
    with_tests = {file for file, _ in calls.tests}
    edited = [path for path in diff.paths if path in with_tests or is_test_code(path)]
    return _selection(calls, chosen, edited) if chosen or edited else None


def _callers(path: str, change: SourceChange, calls: CallMap) -> int:
    """The tests as bits. There are none if the change can't be traced to some of them."""
    if not change.functions.isdisjoint(calls.outside_tests.get(path, ())):
        return 0
    of_functions = of_file = 0
    for name, tests in calls.callers.get(path, {}).items():
        of_file |= int(tests, 16)
        of_functions |= int(tests, 16) if name in change.functions else 0
    return of_file if change.anything_else or not of_functions else of_functions


def _selection(calls: CallMap, chosen: int, edited: Collection[str]) -> SelectedTests | None:
    """Only old tests are named as ones to skip, so the new tests in an edited file run."""
    files, skipped = {*edited, *calls.always}, defaultdict[str, list[str]](list)
    for index, (file, name) in enumerate(calls.tests):
        if chosen >> index & 1:
            files.add(file)
        elif name:
            skipped[file].append(name)
    by_test = {it: [] if it in calls.always else skipped[it] for it in sorted(files)}
    options = SelectedTests(by_test), SelectedTests({file: [] for file in by_test})
    return next((option for option in options if option.fits), None)


def _parts(path: str, source: bytes) -> tuple[dict[str, list[bytes]], list[bytes]]:
    """The text of each function, and the words outside them. Overloads share a name."""
    functions, rest, done = defaultdict[str, list[bytes]](list), list[bytes](), 0
    for name, node in functions_in(path, source):
        functions[name].append(source[node.start_byte : node.end_byte])
        rest += source[done : node.start_byte].split()
        done = node.end_byte
    return dict(functions), [*rest, *source[done:].split()]
