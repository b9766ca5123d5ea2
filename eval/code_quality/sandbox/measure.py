"""Collects the findings of every scan and tool, and scores their number."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from ...sandbox.paths import GO, NODE, PYTHON, RUST, git_paths
from ...sandbox.script import Failure, Score, write_observation
from . import node_tools, python_tools
from .comments import read_comments
from .go_tools import check_go
from .report import QualityFinding, QualityJob, QualityReport
from .rust_tools import check_rust
from .scan import scan_python
from .sources import sources

KINDS = ("lint", "type_errors", "debug_prints", "any", "todos", "missing_headers")
PRINT_RULES = (
    "T201",
    "T203",
    "no-console",
    "forbidigo",
    "clippy::dbg_macro",
    "lint/suspicious/noConsole",
    "lint/suspicious/noConsoleLog",
)
# The order of the list, so that its room goes to real errors first.
URGENCY = {
    "type_errors": 0,
    "lint": 0,
    "debug_prints": 1,
    "any": 2,
    "missing_headers": 3,
    "todos": 4,
}
HALFWAY_ROOT = 50  # the score is 50 at this many findings squared
MAX_LISTED_CHARS, MAX_LISTED_PER_FILE = 6000, 50


def score(findings: int) -> float:
    """Depends only on the count, so adding code gains nothing.

    The square root keeps a single fix visible among thousands of findings.
    """
    return 100 * HALFWAY_ROOT / (HALFWAY_ROOT + math.sqrt(findings))


def measure(job: QualityJob) -> Score:
    report = _scan(job)
    write_observation(job.report, report)
    findings = report.findings
    counts = {kind: sum(it.kind == kind for it in findings) for kind in KINDS}
    fields = {"findings": len(findings), **counts, "files": len(report.files)}
    return Score(score(len(findings)), fields, _feedback(report))


def _scan(job: QualityJob) -> QualityReport:
    sys.setrecursionlimit(10_000)  # a long chain of `+` or `elif` is a deep tree
    listed = set(git_paths("ls-files", "-co", "--exclude-standard"))
    files = [name for name in listed if Path(name).is_file() and not Path(name).is_symlink()]
    paths, report = sources(files, job.paths, job.exclude), QualityReport({})
    for suffixes, check in (CHECKS[language] for language in job.languages):
        if own := [path for path in paths if path.endswith(suffixes)]:
            check(own, report, job)
    if not report.files:
        raise Failure("There is no source file to measure. Name its folders in [eval] paths.")
    read_comments(report, job.header)
    _count_prints_once(report)
    return report


def _check_python(paths: list[str], report: QualityReport, job: QualityJob) -> None:
    # What the project excludes need not even parse.
    if seen := python_tools.ruff_files(paths, report):
        report.files.update(scan_python(seen, job.program))
        python_tools.ruff(seen, report)
        python_tools.mypy(seen, report, job.mypy)


def _check_node(paths: list[str], report: QualityReport, job: QualityJob) -> None:
    scans, configs = node_tools.scan_node(paths, job.program)
    report.files.update(scans)
    if job.linter == "biome":
        node_tools.biome(paths, report)
    else:
        seen = node_tools.eslint(paths, report, own=job.linter == "eslint")
        for ignored in set(paths) - set(seen):
            del report.files[ignored]
    node_tools.tsc(paths, report, configs)


CHECKS: dict[
    str, tuple[tuple[str, ...], Callable[[list[str], QualityReport, QualityJob], None]]
] = {
    "python": (PYTHON, _check_python),
    "node": (NODE, _check_node),
    "go": (GO, check_go),
    "rust": (RUST, check_rust),
}


def _count_prints_once(report: QualityReport) -> None:
    for scan in report.files.values():
        printed = {it.line for it in scan.findings if it.kind == "debug_prints"}
        scan.findings = [
            it for it in scan.findings if not (it.rule in PRINT_RULES and it.line in printed)
        ]


def _feedback(report: QualityReport) -> Iterator[str]:
    findings, tools = report.findings, ", ".join(dict.fromkeys(report.tools))
    yield f"{len(findings)} findings in {len(report.files)} files, by {tools}"
    if any(tool.startswith("ruff") for tool in report.tools):
        yield "- In your shell, ruff and mypy are on PATH or in ~/quality/bin. Try ruff's --fix."
    if findings:
        # Each line starts with a dash, so that text from the repository is never parsed as a score.
        yield from (f"- {line}" for line in listing(findings))


def listing(findings: list[QualityFinding]) -> Iterator[str]:
    """List the findings up to a size limit: errors before TODOs, and then the worst files first."""
    by_file, room, shown = Counter(it.path for it in findings), MAX_LISTED_CHARS, 0
    for title, counts in (("Rules", Counter(it.rule for it in findings)), ("Files", by_file)):
        yield f"{title}: " + ", ".join(f"{name} {n}" for name, n in counts.most_common(10))
    for it, times in _most_urgent_first(findings):
        line = " ".join(f"{it.path}:{it.line}: {it.rule}: {it.message[:140]}".split())
        room -= len(line)
        if room < 0:
            break
        shown += times
        yield f"{line} ({times} times)" if times > 1 else line
    if shown < len(findings):
        yield f"... and {len(findings) - shown} more"


def _most_urgent_first(findings: list[QualityFinding]) -> Iterator[tuple[QualityFinding, int]]:
    for urgency in sorted(set(URGENCY.values())):
        group = [it for it in findings if URGENCY[it.kind] == urgency]
        for path, _ in Counter(it.path for it in group).most_common():
            repeats = Counter(it for it in group if it.path == path)
            yield from list(repeats.items())[:MAX_LISTED_PER_FILE]
