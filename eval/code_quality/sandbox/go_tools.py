"""Runs go vet or golangci-lint, and parses their output."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ...sandbox.script import Failure
from .compiled import GO, scan_compiled
from .report import QualityFinding, QualityJob, QualityReport
from .tools import SCANNED, run

LIST_FILES = """{{range .GoFiles}}{{$.Dir}}/{{.}}
{{end}}{{range .CgoFiles}}{{$.Dir}}/{{.}}
{{end}}"""
GENERATED = re.compile(rb"(?m)^// Code generated .* DO NOT EDIT\.\r?$")
# Every finding is reported and none is fixed, whatever the project's settings say.
GOLANGCI = (
    "run --max-issues-per-linter=0 --max-same-issues=0 --uniq-by-line=false --issues-exit-code=0"
    " --new=false --new-from-rev= --new-from-patch= --fix=false --timeout=1h"
)


def check_go(paths: Sequence[str], report: QualityReport, job: QualityJob) -> None:
    """Only the files that Go builds on this machine are measured."""
    for module in {_module_of(path) for path in paths} - {""}:
        listed = run(["go", "list", "-e", "-f", LIST_FILES, "./..."], cwd=module)
        built = set(paths).intersection(map(os.path.relpath, filter(None, listed.splitlines())))
        written = [path for path in built if not GENERATED.search(Path(path).read_bytes())]
        report.files.update({path: scan_compiled(path, GO) for path in written})
        found = (_golangci if job.golangci else _vet)(module, report) if written else ()
        for finding, _column in sorted(set(found)):  # a package is checked again with its tests
            if not SCANNED.fullmatch(finding.rule):
                report.add(finding)


def _module_of(path: str) -> str:
    return next((str(it) for it in Path(path).parents if (it / "go.mod").is_file()), "")


def _vet(module: str, report: QualityReport) -> Iterator[tuple[QualityFinding, int]]:
    report.tools.append(f"go vet {run(['go', 'env', 'GOVERSION']).strip()[2:]}")
    # Which stream has the findings depends on Go's version.
    output = run(["go", "vet", "-json", "./..."], cwd=module, stderr=subprocess.STDOUT)
    for document in re.findall(r"(?ms)^\{\n.*?^\}$", output):
        for rule, found in (
            it for package in json.loads(document).values() for it in package.items()
        ):
            if isinstance(found, dict):
                raise Failure(f"go vet can't check the code: {found.get('error')}")
            for it in found:
                path, line, column = it["posn"].rsplit(":", 2)
                yield _finding(Path(module, path), int(line), rule, it["message"]), int(column)


def _golangci(module: str, report: QualityReport) -> Iterator[tuple[QualityFinding, int]]:
    report.tools.append("golangci-lint")
    command = ["golangci-lint", *GOLANGCI.split()]
    with TemporaryDirectory() as folder:
        file = Path(folder, "issues.json")
        if "--out-format" in run(["golangci-lint", "run", "--help"]):  # version 1
            command += [f"--out-format=json:{file}", "--path-prefix="]
        else:
            command += [f"--output.json.path={file}", "--path-mode=abs", "--new-from-merge-base="]
        run([*command, "./..."], cwd=module)
        issues = json.loads(file.read_text())["Issues"] or ()
    for it in issues:
        place, rule = it["Pos"], it["FromLinter"]
        if rule == "typecheck":
            raise Failure(f"{place['Filename']}:{place['Line']}: does not compile: {it['Text']}")
        path = Path(module, place["Filename"])
        yield _finding(path, place["Line"], rule, it["Text"]), place["Column"]


def _finding(path: Path, line: int, rule: str, message: str) -> QualityFinding:
    return QualityFinding(os.path.relpath(path), line, "lint", rule, message)
