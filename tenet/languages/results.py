"""One test's result, and helpers for reading results from a runner's output."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

DETAIL_LINES = 80


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    UNCOLLECTED = "uncollected"  # a whole file of tests that could not be loaded


@dataclass(frozen=True)
class Case:
    status: Status
    detail: str = ""  # why it failed, where the runner says
    file: str = ""  # the test's file from the repository's root, where that is known


def status_of(word: str) -> Status:
    """From the word that a runner prints for a result."""
    if word.lower() in ("ok", "pass", "passed"):
        return Status.PASSED
    failed = word.lower().startswith(("fail", "not ok", "error", "unexpected"))
    return Status.FAILED if failed else Status.SKIPPED


def one_line_results(pattern: re.Pattern[str], lines: list[str]) -> list[tuple[str, Case]]:
    """For a runner that prints a line for each test. The pattern has a `name` and a `result`."""
    found = filter(None, map(pattern.match, lines))
    return [(line["name"], Case(status_of(line["result"]))) for line in found]


def failure_details(lines: list[str], names: Iterable[str | None], end: str) -> dict[str, str]:
    """The lines under each failure's heading. `names` has a test's name where a line is one."""
    sections: dict[str, list[str]] = {}
    current: list[str] | None = None
    for line, name in zip(lines, names, strict=True):
        if name is not None:
            current = sections[name] = []
        elif re.match(end, line):
            current = None
        elif current is not None and len(current) < DETAIL_LINES:
            current.append(line)
    return {name: "\n".join(section) for name, section in sections.items()}
