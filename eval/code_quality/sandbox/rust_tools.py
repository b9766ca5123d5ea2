"""Runs clippy, and parses its output."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ...sandbox.script import Failure
from .compiled import RUST, scan_compiled
from .report import QualityFinding, QualityJob, QualityReport
from .tools import run

# A denied lint would stop the build, and hide the findings of the crates that depend on this one.
CLIPPY = "cargo clippy --offline --workspace --message-format=json {} -- {} --cap-lints=warn"


def check_rust(paths: Sequence[str], report: QualityReport, job: QualityJob) -> None:
    """Only the files that the compiler reads are measured, without their test code."""
    report.tools.append(" ".join(run(["cargo", "clippy", "--version"]).split()[:2]))
    test_lines = import_module("tenet_rust.inline_tests").inline_test_lines
    roots = {_workspace_of(crate) for crate in {_crate_of(path) for path in paths} - {""}}
    # Setup installs nothing for a crate outside the project's workspace, such as a fuzzer.
    for root in roots & {Path.cwd()} or roots:
        records = _clippy(root, job)
        for path in set(_compiled_files(root, records)).intersection(paths):
            report.files[path] = scan_compiled(path, RUST, test_lines)
        messages = (it["message"] for it in records if it["reason"] == "compiler-message")
        for finding, _column in sorted({it for each in messages for it in _findings(root, each)}):
            report.add(finding)


def _crate_of(path: str) -> str:
    return next((str(it) for it in Path(path).parents if (it / "Cargo.toml").is_file()), "")


def _workspace_of(crate: str) -> Path:
    command = ["cargo", "locate-project", "--workspace", "--message-format=plain"]
    return Path(run(command, cwd=crate).strip()).parent


def _clippy(root: Path, job: QualityJob) -> list[Any]:
    command = CLIPPY.format(" ".join(job.clippy.features), " ".join(job.clippy.lints)).split()
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, errors="replace")
    records = [json.loads(line) for line in done.stdout.split("\n") if line.startswith('{"reason"')]
    if done.returncode:
        messages = [it["message"] for it in records if it["reason"] == "compiler-message"]
        errors = "".join(it["rendered"] for it in messages if it["level"] == "error")
        raise Failure(f"clippy can't check the code:\n{errors[:2000] or done.stderr[-2000:]}")
    return records


def _compiled_files(root: Path, records: list[Any]) -> Iterator[str]:
    """Read from the list of inputs that the compiler writes beside each result."""
    for result in (Path(name) for it in records for name in it.get("filenames", ())):
        inputs = result.with_name(f"{re.sub('^lib', '', result.stem)}.d")
        if result.suffix == ".rmeta" and inputs.is_file():
            names = re.findall(r"(?m)^(.+\.rs):$", inputs.read_text(errors="replace"))
            yield from (os.path.relpath(root / name.replace("\\ ", " ")) for name in names)


def _findings(root: Path, message: Any) -> Iterator[tuple[QualityFinding, int]]:
    span = next((it for it in message["spans"] if it["is_primary"]), None)
    while span and span["expansion"] and span["file_name"].startswith("/"):  # in a library's macro
        span = span["expansion"]["span"]
    if span and message["code"]:
        path, rule = os.path.relpath(root / span["file_name"]), message["code"]["code"]
        found = QualityFinding(path, span["line_start"], "lint", rule, message["message"])
        yield found, span["column_start"]
