"""Runs scan.mjs, ESLint, Biome and tsc, and parses their output."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ...sandbox.paths import TYPESCRIPT
from ...sandbox.script import Failure
from .prints import PATTERNS
from .report import QualityFinding, QualityReport, Scan
from .tools import SCANNED, TOOLS, find_tool, run, type_error

HERE = Path(__file__).parent
ESLINT_CONFIG = re.compile(r"eslint\.config\.[cm]?[jt]s|\.eslintrc(\.\w+)?")
TSC_LINE = re.compile(r"(?m)^(?:(\S.*?)\((\d+),\d+\): )?error (TS\d+): (.*)$")
BIOME_LINE = re.compile(r"(?m)^::\w+ title=(.*?),file=(.*?),line=(\d+),.*?::(.*)$")
# After one of these, tsc checks no types at all.
TSC_STOPS = re.compile(r"TS(100[2-5]|101[01]|1109|1110|112[6-9]|113\d|116[01]|143[45])")
BAD_REFERENCE = re.compile(r"error TS63(06|10):")
TSC_ALONE = (
    "--strict --skipLibCheck --allowImportingTsExtensions -t esnext -m preserve --jsx preserve"
)


def scan_node(paths: Sequence[str], program: bool) -> tuple[dict[str, Scan], list[str]]:
    """Returns each file's scan, and the tsconfig files that cover the files."""
    spec = {**PATTERNS, "program": program}
    given = json.dumps({"files": paths, "spec": spec, "tools": str(TOOLS)})
    output = json.loads(run(["node", str(HERE / "scan.mjs")], input=given))
    for scan in output["scans"].values():
        scan.update(
            {key: [QualityFinding(*it) for it in scan[key]] for key in ("findings", "escapes")}
        )
    return {path: Scan(**scan) for path, scan in output["scans"].items()}, output["configs"]


def eslint(paths: Sequence[str], report: QualityReport, own: bool) -> list[str]:
    """Add ESLint's findings to the report. Returns the files that ESLint does not ignore."""
    groups: dict[Path | None, list[str]] = {}
    for path in paths:
        groups.setdefault(_eslint_home(Path(path).absolute()) if own else None, []).append(path)
    seen = []
    for home, files in groups.items():
        for result in _run_eslint(home, files, report):
            path, messages = os.path.relpath(result["filePath"]), result["messages"]
            if not any(it["message"].startswith("File ignored") for it in messages):
                seen.append(path)
                for finding in _linted(path, messages):
                    report.add(finding)
    unread = [it for it in report.escapes if it.kind == "unlinted"]
    if unread and len(unread) >= len(seen):
        raise Failure(
            f"{unread[0].path}: eslint can't read this, nor any file: {unread[0].message}"
        )
    return seen


def _run_eslint(home: Path | None, files: list[str], report: QualityReport) -> Any:
    """Run the project's ESLint in `home`, or else Tenet's. Text around the JSON is skipped."""
    config = [] if home else ["--config", str(HERE / "eslint.config.mjs")]
    command = [find_tool("eslint", report, home or TOOLS), *config, "--format=json"]
    output = run([*command, *(str(Path(file).absolute()) for file in files)], (0, 1), cwd=home)
    return json.loads(output[max(0, output.find('[{"filePath"')) :].partition("\n")[0])


def _eslint_home(file: Path) -> Path | None:
    """The nearest folder with a configuration."""
    for folder in file.parents:
        manifest = folder / "package.json"
        inline = manifest.is_file() and b'"eslintConfig"' in manifest.read_bytes()
        if inline or any(ESLINT_CONFIG.fullmatch(child.name) for child in folder.iterdir()):
            return folder
    return None


def _linted(path: str, messages: list[dict[str, Any]]) -> Iterator[QualityFinding]:
    for it in messages:
        line, rule = it.get("line", 1), it["ruleId"] or "eslint"
        # TypeScript has parsed it already, so this ESLint is not set up for the file.
        if it.get("fatal") and path.endswith(TYPESCRIPT):
            yield QualityFinding(path, line, "unlinted", rule, it["message"])
        elif it.get("fatal"):
            raise Failure(f"{path}:{line}: eslint can't read this: {it['message']}")
        elif not SCANNED.fullmatch(rule) and not it["message"].startswith("Definition for rule"):
            yield QualityFinding(path, line, "lint", rule, it["message"])


def biome(paths: Sequence[str], report: QualityReport) -> None:
    command = [find_tool("biome", report, Path.cwd()), "lint", "--reporter=github"]
    command += ["--max-diagnostics=none", "--no-errors-on-unmatched"]
    output = run([*command, *(f"./{path}" for path in paths)], (0, 1))
    for rule, file, line, message in BIOME_LINE.findall(output):
        path = os.path.relpath(unquote(file))
        if rule == "parse" or rule.startswith("internalError"):
            raise Failure(f"{path}:{line}: biome can't read this: {unquote(message)}")
        if path in report.files and not SCANNED.fullmatch(rule):
            report.add(QualityFinding(path, int(line), "lint", rule, unquote(message)))


def tsc(paths: Sequence[str], report: QualityReport, configs: Sequence[str]) -> None:
    runs = [(Path(config).parent, ["-p", config]) for config in configs]
    if not runs and (typed := [f"./{path}" for path in paths if path.endswith(TYPESCRIPT)]):
        runs = [(TOOLS, [*TSC_ALONE.split(), *typed])]
    errors: set[tuple[str, ...]] = set()  # projects overlap
    command = ["--noEmit", "--pretty", "false"]
    outputs = [
        run([find_tool("tsc", report, folder), *command, *options], (0, 1, 2))
        for folder, options in runs
    ]
    # A package's tsconfig may be one that the project never runs, beside one at the root.
    for output in [it for it in outputs if not BAD_REFERENCE.search(it)] or outputs:
        if output.strip() and not TSC_LINE.search(output):
            raise Failure(f"tsc did not finish:\n{output[-2000:]}")
        for found in TSC_LINE.finditer(output):
            if not found[1] or found[1].endswith(".json") or TSC_STOPS.fullmatch(found[3]):
                raise Failure(f"tsc can't check the code: {found[0]}")
            errors.add(found.group(0, 1, 2, 3, 4))
    for _, *error in sorted(errors):
        report.add(type_error(*error))
