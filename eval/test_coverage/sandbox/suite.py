"""The suites that the script is given, and running one under its coverage tool."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from ...sandbox.script import Failure, uncoloured
from .reports import FileHits, read_report

# These two lie beside the suites' folders. The second holds the `data` folder of a suite.
COVERED_FILE, DATA_FILE = "covered.json", "data-{}.zip"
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
    source_given: bool = False  # whether [eval] source says what to measure


@dataclass(frozen=True)
class CoverageJob:
    suites: Sequence[SuiteRun]
    source: Sequence[str]
    exclude: Sequence[str]
    tests: Sequence[str]


class SuiteProcess:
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


def cover(suite: SuiteRun, files: list[str]) -> tuple[dict[str, FileHits], list[str]]:
    """What the suite covers of these files, and the names of its failing tests."""
    Path(suite.out).mkdir()
    process = SuiteProcess(suite)
    if suite.report:
        report = _own_report(suite, process)
        untested = bool(NO_TESTS.search(process.output))
    else:
        report, untested = _tool_report(suite, files, process)
    found = read_report(report, suite.folder, str(Path.cwd()), set(files))
    if untested and not found and not suite.report:
        return {file: _all_uncovered(file) for file in files}, []
    failed = bool(process.status) and not untested
    if not found or (failed and not any(any(it.lines.values()) for it in found.values())):
        tail = "\n".join(f"| {line[:200]}" for line in process.output.strip().splitlines()[-25:])
        raise Failure(
            f"{tail}\nthe tests ended with status {process.status} and left no "
            f"{suite.report or 'report'} that covers the project's files "
            "(see [eval] command, report and source)"
        )
    return found, process.failing() if failed else []


def _tool_report(suite: SuiteRun, files: list[str], process: SuiteProcess) -> tuple[bytes, bool]:
    """The report includes an earlier run, if Tenet has put that run's data in place."""
    out = Path(suite.out)
    archive, data = out.with_name(DATA_FILE.format(out.name)), out / "data"
    data.mkdir()
    if archive.exists():
        shutil.unpack_archive(archive, data)
    report, untested = import_module(suite.script).cover(suite, files, process.run)
    shutil.make_archive(str(archive.with_suffix("")), "zip", data)
    return report, untested


def _own_report(suite: SuiteRun, process: SuiteProcess) -> bytes:
    file = Path(suite.report)
    file.unlink(missing_ok=True)
    process.run(suite.command, {})
    return file.read_bytes() if file.is_file() else b""


def _all_uncovered(file: str) -> FileHits:
    """Mark every line as uncovered. Jest writes no report when it finds no tests."""
    lines = Path(file).read_bytes().splitlines()
    return FileHits({number: False for number, line in enumerate(lines, 1) if line.strip()})
