"""The suites that the script is given, and running one under its coverage tool."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ...sandbox.script import Failure, uncoloured
from .reports import Covered, read_report

NO_TESTS = re.compile(r"(?i)no test(s| files) found")
FAILED = re.compile(r"(?m)^ *(?:FAILED|ERROR|FAIL|--- FAIL:|not ok \d+(?: -)?) +(.+)")


@dataclass(frozen=True)
class SuiteRun:
    script: str  # the module that measures its language: see `Language.coverage_script`
    suffixes: Sequence[str]  # of its language's source
    runner: str
    folder: str
    before: str  # the start of its shell line
    command: str
    out: str  # a folder for its results
    report: str  # the file that the command writes by itself, if it does


@dataclass(frozen=True)
class CoverageJob:
    suites: Sequence[SuiteRun]
    source: Sequence[str]
    exclude: Sequence[str]
    tests: Sequence[str]


class Execution:
    """Runs a suite's command, and remembers how it ended."""

    def __init__(self, suite: SuiteRun) -> None:
        self._suite, self.status, self.output = suite, 0, ""

    def run(self, command: str, env: dict[str, str]) -> tuple[int, str]:
        log, line = Path(self._suite.out, "output"), ["bash", "-c", self._suite.before + command]
        with log.open("wb") as file:
            self.status = subprocess.call(line, env={**os.environ, **env}, stdout=file, stderr=file)
        self.output = log.read_text(errors="replace")
        return self.status, self.output

    def failing(self) -> list[str]:
        """The failing tests, as the runner prints them or else as its reporter names them."""
        lines = dict.fromkeys(FAILED.findall(uncoloured(self.output)))
        names = [line.partition(" - ")[0] for line in lines] or self._reported_failures()
        unnamed = f"some in {self._suite.folder}, which ended with status {self.status}"
        return [name[:200] for name in names] or [unnamed]

    def _reported_failures(self) -> list[str]:
        try:
            lines = Path(self._suite.out, "report.jsonl").read_bytes().splitlines()
            cases = [json.loads(line) for line in lines if line]
        except (OSError, ValueError):
            return []
        return [case["name"] for case in cases if case["status"] in ("failed", "uncollected")]


def cover(suite: SuiteRun, files: list[str]) -> tuple[dict[str, Covered], list[str]]:
    """What the suite covers of these files, and the names of its failing tests."""
    Path(suite.out).mkdir()
    ran = Execution(suite)
    if suite.report:
        report = _own_report(suite, ran)
        untested = bool(NO_TESTS.search(ran.output))
    else:
        report, untested = import_module(suite.script).cover(suite, files, ran.run)
    found = read_report(report, suite.folder, str(Path.cwd()), set(files))
    if untested and not found and not suite.report:
        return {file: _unloaded(file) for file in files}, []
    failed = bool(ran.status) and not untested
    if not found or (failed and not any(any(it.lines.values()) for it in found.values())):
        tail = "\n".join(f"| {line[:200]}" for line in ran.output.strip().splitlines()[-25:])
        raise Failure(
            f"{tail}\nthe tests ended with status {ran.status} and left no "
            f"{suite.report or 'report'} that covers the project's files "
            "(see [eval] command, report and source)"
        )
    return found, ran.failing() if failed else []


def _own_report(suite: SuiteRun, ran: Execution) -> bytes:
    file = Path(suite.report)
    file.unlink(missing_ok=True)
    ran.run(suite.command, {})
    return file.read_bytes() if file.is_file() else b""


def _unloaded(file: str) -> Covered:
    """Jest writes no report where it finds no test."""
    lines = Path(file).read_bytes().splitlines()
    return Covered({number: False for number, line in enumerate(lines, 1) if line.strip()})
