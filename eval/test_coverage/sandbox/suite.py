"""Running one suite under its coverage tool."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from ...sandbox.script import Failure, uncoloured
from .job import SuiteRun
from .node import with_coverage
from .python import Tracer
from .reports import Covered, read_report

PYTEST_FOUND_NONE = 5
PYTEST_RAN = (0, 1, PYTEST_FOUND_NONE)
FAILED = re.compile(r"(?m)^ *(?:FAILED|ERROR|FAIL|--- FAIL:|not ok \d+(?: -)?) +(.+)")
NO_TESTS = re.compile(r"(?i)no test(s| files) found|could not find '|couldn.t find any files")


class Ran(NamedTuple):
    status: int
    output: str
    report: bytes
    untested: bool  # the runner found no test


def cover(suite: SuiteRun, files: list[str]) -> tuple[dict[str, Covered], list[str]]:
    """What the suite covers of these files, and the names of its failing tests."""
    Path(suite.out).mkdir()
    ran = _run_pytest(suite, files) if suite.runner == "pytest" else _run_other(suite, files)
    found = read_report(ran.report, suite.folder, str(Path.cwd()), set(files))
    if ran.untested and not found and not suite.report:
        return {file: _unloaded(file) for file in files}, []
    failed = bool(ran.status) and not ran.untested
    if not found or (failed and not any(any(it.lines.values()) for it in found.values())):
        tail = "\n".join(f"| {line[:200]}" for line in ran.output.strip().splitlines()[-25:])
        raise Failure(
            f"{tail}\nthe tests ended with status {ran.status} and left no "
            f"{suite.report or 'report'} that covers the project's files "
            "(see [eval] command, report and source)"
        )
    return found, _failing(suite, ran) if failed else []


def _run_pytest(suite: SuiteRun, files: list[str]) -> Ran:
    tracer = Tracer(Path(suite.out))
    status, output = _execute(suite, suite.command, tracer.start(files))
    report = tracer.report(files) if status in PYTEST_RAN else b""
    return Ran(status, output, report, status == PYTEST_FOUND_NONE)


def _run_other(suite: SuiteRun, files: list[str]) -> Ran:
    file = Path(suite.report or f"{suite.out}/report/lcov.info")
    file.unlink(missing_ok=True)
    command = suite.command if suite.report else with_coverage(suite, files, file.parent)
    status, output = _execute(suite, command, {})
    report = file.read_bytes() if file.is_file() else b""
    return Ran(status, output, report, bool(NO_TESTS.search(output)))


def _execute(suite: SuiteRun, command: str, more: dict[str, str]) -> tuple[int, str]:
    options = (each.get("PYTEST_ADDOPTS", "") for each in (os.environ, suite.env, more))
    env = {**os.environ, **more, "PYTEST_ADDOPTS": " ".join(options)}
    log = Path(suite.out, "output")
    with log.open("wb") as file:
        line = ["bash", "-c", suite.before + command]
        status = subprocess.call(line, env=env, stdout=file, stderr=file)
    return status, log.read_text(errors="replace")


def _failing(suite: SuiteRun, ran: Ran) -> list[str]:
    lines = dict.fromkeys(FAILED.findall(uncoloured(ran.output)))
    names = [line.partition(" - ")[0][:200] for line in lines]
    return names or [f"some in {suite.folder}, which ended with status {ran.status}"]


def _unloaded(file: str) -> Covered:
    """Jest writes no report where it finds no test."""
    lines = Path(file).read_bytes().splitlines()
    return Covered({number: False for number, line in enumerate(lines, 1) if line.strip()})
