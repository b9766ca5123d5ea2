"""Each Go test's result, from what the scripts in sandbox/reporter logged.

A test is named `import/path.TestName`, and a subtest `import/path.TestName[name]`.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...text import clip
from ..results import Case, Status, status_of

MARK = "\x16"  # Go 1.20 and later put it before the lines that are their own
EVENT = r"(?:=== (?:RUN|CONT|NAME|PAUSE) +|--- (?P<result>PASS|FAIL|SKIP): )(?P<name>\S+)"
DETAIL = 4000
BEST_FIRST = (Status.PASSED, Status.SKIPPED, Status.FAILED)


def logged_results(log: str) -> list[tuple[str, Case]]:
    kind, name, rest = log.split("\0", 2)
    if kind == "binary":
        return list(BinaryRun(name, *rest.split("\0", 5)).results())
    return [(name, Case(Status.UNCOLLECTED, clip(rest, DETAIL), name if kind == "file" else ""))]


@dataclass(frozen=True)
class BinaryRun:
    package: str
    folder: str
    exit_status: str
    mode: str  # the value of -test.v
    listed: str  # the binary's tests, if it does not mark its lines
    defined: str  # a line `file:TestName` for each test
    output: str

    def results(self) -> Iterator[tuple[str, Case]]:
        statuses, details = self._read()
        pairs = (line.rpartition(":") for line in self.defined.splitlines())
        files = {test: posixpath.normpath(f"{self.folder}/{file}") for file, _, test in pairs}
        for name, status in statuses.items():
            test, _, subtest = name.partition("/")
            detail = clip("\n".join(details[name]), DETAIL) if status is Status.FAILED else ""
            full_name = f"{self.package}.{test}" + (f"[{subtest}]" if subtest else "")
            yield full_name, Case(status, detail, files.get(test, ""))
        if self.exit_status != "0" and Status.FAILED not in statuses.values():
            status = Status.FAILED if statuses else Status.UNCOLLECTED
            yield self.package, Case(status, self.output[-DETAIL:].replace(MARK, ""))

    def _read(self) -> tuple[dict[str, Status], dict[str, list[str]]]:
        """A test that starts and never ends has failed. A repeated one has its worst result."""
        marked = self.mode == "test2json"
        event, listed = re.compile(f"{MARK} *{EVENT}" if marked else EVENT), {*self.listed.split()}
        results: dict[str, list[Status]] = {}
        details: dict[str, list[str]] = {}
        current: list[str] = []
        for line in self.output.split("\n"):
            found = event.search(line)
            if not found or not (marked or found["name"].partition("/")[0] in listed):
                current.append(line.replace(MARK, ""))
                continue
            current = details.setdefault(found["name"], [])
            own = results.setdefault(found["name"], [])
            own += [status_of(found["result"])] if found["result"] else []
        worst = {
            name: max(own, key=BEST_FIRST.index, default=Status.FAILED)
            for name, own in results.items()
        }
        return worst, details
