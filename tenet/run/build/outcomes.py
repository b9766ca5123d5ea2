"""From what a test runner reports to the state of each check."""

import re
from collections.abc import Mapping

from ...judge.regression import FAILING
from ...languages import language_of
from ...languages.results import Case, Status
from ...text import plain

NOT_RUN, SKIPPED = "It did not run", "It was skipped"
COUNT = re.compile(r" \(\d+\)$")
CLUTTER = re.compile(
    r"\s*(?:at .*|-{3,}|\.{3}|(?:duration_ms|failureType|location|type|Snapshots|Time): .*"
    r"|Ran all test suites.*|Test results written to: .*)"
)


def names_in(path: str, source: str) -> list[str]:
    """The names of a file's tests, read from its source, since it may not be importable yet.

    Raises SyntaxError for broken Python.
    """
    names = language_of(path).test_names(path, source.removeprefix("\ufeff"))
    return list(dict.fromkeys(names))


def failures(
    names: list[str], cases: Mapping[str, Case], output: str, own_file: bool = True
) -> dict[str, str]:
    """Why each check fails. One that is skipped or never ran fails too.

    Unless the checks have a file of their own, its other tests are left to the guards.
    """
    by_check: dict[str | None, list[Case]] = {}
    for reported, case in cases.items():
        # A file's path may end like a check's name.
        check = None if case.status is Status.UNCOLLECTED else check_of(reported, names)
        by_check.setdefault(check, []).append(case)
    # Failures of hooks, imports and tests with computed names belong to no check.
    others = by_check.get(None, [])
    cause = _detail(others) or tidy(output)
    whys = {name: _why(by_check.get(name, []), cause) for name in names}
    found = {name: why for name, why in whys.items() if why is not None}
    if own_file and not found and any(case.status in FAILING for case in others):
        return {names[-1]: f"Something else in its file fails: {cause}"}
    return found


def _why(cases: list[Case], cause: str) -> str | None:
    """None if the check passes, which takes all of its parametrised cases."""
    statuses = {case.status for case in cases}
    if statuses == {Status.PASSED}:
        return None
    if not cases:
        return f"{NOT_RUN}: {cause}"
    return _detail(cases) or (cause if Status.FAILED in statuses else f"{SKIPPED}.")


def _detail(cases: list[Case]) -> str:
    return tidy(next((case.detail for case in reversed(cases) if case.detail), ""))


def tidy(text: str) -> str:
    lines = (line.rstrip() for line in plain(text).splitlines() if not CLUTTER.fullmatch(line))
    return "\n".join(filter(None, lines)).strip()


def check_of(reported: str, names: list[str]) -> str | None:
    """Runners put suites before a name, and [parameters] or a (count) after it."""
    bare = COUNT.sub("", reported)
    if bare.endswith("]"):
        bare = bare.partition("[")[0]
    for spelling in (reported, bare):
        full = f" {_comparable(spelling)}"
        fits = [n for n in names if full.endswith((f" {_comparable(n)}", f".{_comparable(n)}"))]
        if fits:
            return max(fits, key=len)
    return None


def _comparable(name: str) -> str:
    """Without what TAP escapes or drops."""
    return " ".join(name.replace("#", "").replace("\\", "").split())
