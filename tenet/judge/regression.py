"""Comparing two runs of a guard, test by test. A pure function."""

import re
from dataclasses import dataclass

from ..records import Record
from ..text import listing
from .output.reports import Status

UNDER_THRESHOLD = re.compile(
    r"Required test coverage of .* not reached|Coverage failure: total|[Cc]overage .*threshold"
)


class GuardRun(Record):
    failure: str  # empty if the command passed
    tests: dict[str, Status]
    output: str
    seconds: float

    def named(self, *statuses: Status) -> list[str]:
        return [name for name, status in self.tests.items() if status in statuses]

    @property
    def failed(self) -> list[str]:
        return self.named(Status.FAILED, Status.UNCOLLECTED)

    @property
    def under_threshold(self) -> bool:
        """Its tests ran, and it is red for covering less than the project asks."""
        return bool(self.failure and self.tests and UNDER_THRESHOLD.search(self.output))


@dataclass(frozen=True)
class Regression:
    what: str  # goes after the guard's name
    tests: tuple[str, ...] = ()  # those that newly fail


def regression(base: GuardRun, run: GuardRun, excused: set[str]) -> Regression | None:
    """How `run` is worse than `base`, if it is."""
    # A file that did not load on the base hid its tests: they may fail now, but they must run.
    unloaded = base.named(Status.UNCOLLECTED)
    hidden = {test for test in run.tests.keys() - base.tests.keys() if _is_in(test, unloaded)}
    may_fail = {*base.failed, *excused, *hidden}
    if broken := [test for test in run.failed if test not in may_fail]:
        return Regression(f"fails {listing(broken)}", tuple(broken))
    if run.failure and not run.failed and not (base.under_threshold and run.under_threshold):
        return Regression(run.failure)
    ran = {*run.named(Status.PASSED), *run.failed}
    lost = [test for test in base.named(Status.PASSED, Status.FAILED) if test not in ran]
    lost += [file for file in unloaded if not any(_is_in(test, [file]) for test in ran)]
    if lost:
        return Regression(f"no longer runs {listing(lost)} (deleted, skipped or deselected)")
    return None


def _is_in(test: str, files: list[str]) -> bool:
    return any(f"{test}.".startswith((f"{file}.", f"{file}: ")) for file in files)
