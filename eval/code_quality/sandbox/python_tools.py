"""Runs ruff and mypy, and parses their output."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...sandbox.script import Failure
from .report import MypySettings, QualityFinding, QualityReport
from .tools import SCANNED, find_tool, run, type_error

MYPY_LINE = re.compile(r"(?m)^(.+?):(\d+)(?::\d+)*: error: (.*?)(?:  \[([\w-]+)\])?$")


def ruff_files(paths: Sequence[str], report: QualityReport) -> list[str]:
    """The files that the project's Ruff settings don't exclude."""
    command = [find_tool("ruff", report), "check", "--force-exclude", "--show-files", "--"]
    return list(map(os.path.relpath, run([*command, *paths]).splitlines()))


def ruff(paths: Sequence[str], report: QualityReport) -> None:
    options = ["--no-cache", "--no-fix", "--no-fix-only", "--output-format=json", "--"]
    for it in json.loads(run([find_tool("ruff", report), "check", *options, *paths], (0, 1))):
        path, line, rule = os.path.relpath(it["filename"]), it["location"]["row"], it["code"]
        if rule in (None, "invalid-syntax", "E999", "E902") and "Cannot use" not in it["message"]:
            raise Failure(f"{path}:{line}: ruff can't read this: {it['message']}")
        if not SCANNED.fullmatch(str(rule)):
            report.add(QualityFinding(path, line, "lint", rule or "syntax", it["message"]))


def mypy(paths: Sequence[str], report: QualityReport, settings: MypySettings) -> None:
    command = [find_tool("mypy", report), "--no-pretty", "--no-color-output", "--show-error-codes"]
    command += ["--error-summary", "--cache-dir=/dev/null", "--soft-error-limit=-1"]
    command += [f"--config-file={settings.file}"]
    files = [p for p in paths if not any(re.search(it, p) for it in settings.exclude)]
    env = dict(os.environ)
    if not settings.names_files:
        if not files:
            return
        command += ["--explicit-package-bases", "--namespace-packages"]
        command += [f"./{path}" for path in files]
        env["MYPYPATH"] = os.pathsep.join(sorted({_import_root(path) for path in files}))
    output = run(command, (0, 1), env=env)
    if not re.search(r"(?m)^(Success: no issues|Found \d+ errors? .*\(checked)", output):
        raise Failure(f"mypy did not finish:\n{output[-2000:]}")
    for path, line, message, rule in MYPY_LINE.findall(output):
        if not SCANNED.fullmatch(rule):
            report.add(type_error(path, line, rule, message))


def _import_root(path: str) -> str:
    for folder in Path(path).parents:
        holds = folder.name in ("src", "lib") or (folder / "pyproject.toml").exists()
        if holds and not (folder / "__init__.py").exists():
            return str(folder)
    return "."
