"""Reading each test's result from a report, or else from what its runner printed."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from junitparser import Error, Failure, JUnitXml, JUnitXmlError

from .lines import numbered, plain

TAP = re.compile(
    r"\s*(?P<result>ok|not ok) \d+ (?:- )?(?P<name>.*?)(?P<skip> # (?i:SKIP|TODO).*)?$"
)
GO = re.compile(r"\s*--- (?P<result>PASS|FAIL|SKIP): (?P<name>\S+)")
CARGO = re.compile(r"test (?P<name>\S+) \.\.\. (?P<result>ok|FAILED|ignored)")
DOTS = " ... "
UNITTEST_START = re.compile(r"(\w+) \(([\w.]+)\)(?: \.\.\. |$)")
UNITTEST_RESULT = re.compile(
    r"""skipped(?= ['"])|(?:ok|FAIL|ERROR|skipped|expected failure|unexpected success)$"""
)
UNITTEST_FAILURE = re.compile(r"(?:FAIL|ERROR): (\w+) \(([\w.]+)\)")
DETAIL_END = re.compile(r"\s*(?:(?:not )?ok \d|# |1\.\.\d|={20}|Ran \d)")
DETAIL_LINES = 80
UNREADABLE = (SyntaxError, JUnitXmlError, ValueError, LookupError, TypeError, RecursionError)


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


def read_report(output: str, report: bytes) -> dict[str, Case]:
    """By name, from what Tenet's reporters wrote. Empty if that can't be read."""
    if not report:
        return read_cases(output, b"", b"")
    try:
        # Files run in any order, and tests that share a name must keep their numbers.
        found = sorted(_reported(report), key=lambda each: each[1].file)
    except UNREADABLE:
        return {}
    # Go and cargo have no reporter, and may have run beside a runner that has one.
    printed = (GO.match(line) or CARGO.match(line) for line in plain(output).split("\n"))
    return _named(found + [(it["name"], Case(_status(it["result"]))) for it in printed if it])


def read_cases(output: str, junit: bytes, jest: bytes) -> dict[str, Case]:
    """By name, from a runner's own JUnit or jest report. Empty if that can't be read."""
    try:
        found = [*_junit(junit), *_jest(jest)]
    except UNREADABLE:
        return {}
    return _named(found or list(_printed(plain(output).split("\n"))))


def results(output: str, junit: bytes, jest: bytes) -> dict[str, Status]:
    return {name: case.status for name, case in read_cases(output, junit, jest).items()}


def _named(found: list[tuple[str, Case]]) -> dict[str, Case]:
    names = numbered(name for name, _ in found)
    return dict(zip(names, (case for _, case in found), strict=True))


def _reported(report: bytes) -> Iterator[tuple[str, Case]]:
    broken = set()
    for line in filter(None, report.split(b"\n")):
        fields = json.loads(line)
        name, case = str(fields["name"]), _case(fields)
        if case.status is Status.UNCOLLECTED:
            if name in broken:  # a file's first error is the cause of its others
                continue
            broken.add(name)
        yield name, case


def _case(fields: dict[str, object]) -> Case:
    return Case(Status(str(fields["status"])), plain(str(fields["detail"])), str(fields["file"]))


def _junit(report: bytes) -> Iterator[tuple[str, Case]]:
    for suite in JUnitXml.fromstring(report) if report else ():
        for test in suite:
            name = f"{test.classname}.{test.name}" if test.classname else str(test.name)
            if faults := [it for it in test.result if isinstance(it, Failure | Error)]:
                errors = re.findall(r"(?m)^E +(.*)", faults[-1].text or "")  # as pytest marks them
                detail = "\n".join(errors) or faults[-1].message or ""
                yield name, Case(Status.FAILED if test.classname else Status.UNCOLLECTED, detail)
            else:
                yield name, Case(Status.SKIPPED if test.is_skipped else Status.PASSED)


def _jest(report: bytes) -> Iterator[tuple[str, Case]]:
    for file in json.loads(report)["testResults"] if report else ():
        path = str(file["name"]).partition("/work/")[2]
        if file["status"] == "failed" and not file["assertionResults"]:
            yield path, Case(Status.UNCOLLECTED)
        for test in file["assertionResults"]:
            name, status = str(test["fullName"]).strip(), _status(str(test["status"]))
            yield f"{path}: {name}", Case(status, "\n".join(test.get("failureMessages") or ()))


def _printed(lines: list[str]) -> Iterator[tuple[str, Case]]:
    details = _details(lines)
    for line in lines:
        if found := TAP.match(line) or GO.match(line) or CARGO.match(line):
            status = Status.SKIPPED if found.groupdict().get("skip") else _status(found["result"])
            detail = details.get(found["name"], "") if status is Status.FAILED else ""
            yield found["name"], Case(status, detail)
    for name, status in _unittest(lines):
        # The list of failures at the end is right even where a test's own output ended in "ok".
        yield name, Case(Status.FAILED, details[name]) if name in details else Case(status)


def _unittest(lines: list[str]) -> Iterator[tuple[str, Status]]:
    """`test_a (m.C) ... ok`. A docstring may come before the dots, and any output after them."""
    running = ""
    for line, following in pairwise([*lines, ""]):
        if (start := UNITTEST_START.match(line)) and DOTS in line + following:
            running = _unittest_name(*start.groups())
        if running and (result := UNITTEST_RESULT.search(line.split(DOTS, 1)[-1])):
            yield running, _status(result[0])
            running = ""


def _unittest_name(method: str, holder: str) -> str:
    """Before Python 3.11, the brackets hold only the class."""
    return holder if holder.endswith(f".{method}") else f"{holder}.{method}"


def _details(lines: list[str]) -> dict[str, str]:
    """The lines under each failure that TAP or unittest announces."""
    sections: dict[str, list[str]] = {}
    current: list[str] | None = None
    for line in lines:
        if (tap := TAP.match(line)) and tap["result"] == "not ok":
            current = sections[tap["name"]] = []
        elif failure := UNITTEST_FAILURE.match(line):
            current = sections[_unittest_name(*failure.groups())] = []
        elif DETAIL_END.match(line):
            current = None
        elif current is not None and len(current) < DETAIL_LINES:
            current.append(line)
    return {name: "\n".join(section) for name, section in sections.items()}


def _status(word: str) -> Status:
    if word.lower() in ("ok", "pass", "passed"):
        return Status.PASSED
    failed = word.lower().startswith(("fail", "not ok", "error", "unexpected"))
    return Status.FAILED if failed else Status.SKIPPED
