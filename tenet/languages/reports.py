"""Reading each test's result from the reporters' file, or else from what its runner printed."""

import json
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator

from ..text import numbered, plain
from . import LANGUAGES
from .results import Case, Status, failure_details, status_of

TAP = re.compile(
    r"\s*(?P<result>ok|not ok) \d+ (?:- )?(?P<name>.*?)(?P<skip> # (?i:SKIP|TODO).*)?$"
)
TAP_DETAIL_END = r"\s*(?:(?:not )?ok \d|# |1\.\.\d)"


def read_report(
    output: str, report: bytes, fallback: Iterable[tuple[str, Case]] = ()
) -> dict[str, Case]:
    """The results by test name, or the `fallback` if there are none. Empty for a broken report."""
    try:
        # Files run in any order, and tests that share a name must keep their numbers.
        found = sorted(_reported(report), key=lambda each: each[1].file)
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    lines = plain(output).split("\n")
    if not report:
        found += _tap(lines)
        found += [result for language in LANGUAGES for result in language.printed_results(lines)]
    found = found or list(fallback)
    names = numbered(name for name, _ in found)
    return dict(zip(names, (case for _, case in found), strict=True))


def _reported(report: bytes) -> Iterator[tuple[str, Case]]:
    broken = set()
    lines = filter(None, report.split(b"\n"))
    for name, case in (result for line in lines for result in _results(json.loads(line))):
        if case.status is Status.UNCOLLECTED:
            if name in broken:  # a file's first error is the cause of its others
                continue
            broken.add(name)
        yield name, case


def _results(fields: dict[str, object]) -> Iterable[tuple[str, Case]]:
    if "log" in fields:
        language = {each.name: each for each in LANGUAGES}[str(fields["language"])]
        return language.logged_results(b64decode(str(fields["log"])).decode(errors="replace"))
    case = Case(Status(str(fields["status"])), plain(str(fields["detail"])), str(fields["file"]))
    return [(str(fields["name"]), case)]


def _tap(lines: list[str]) -> Iterator[tuple[str, Case]]:
    results = [TAP.match(line) for line in lines]
    failed = (it["name"] if it and it["result"] == "not ok" else None for it in results)
    details = failure_details(lines, failed, TAP_DETAIL_END)
    for found in filter(None, results):
        status = Status.SKIPPED if found["skip"] else status_of(found["result"])
        yield found["name"], Case(status, details[found["name"]] if status is Status.FAILED else "")
