"""Measures the coverage of every suite, and lists the files with the most to gain."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ...sandbox.paths import git_paths, matches
from ...sandbox.script import Failure, Score
from .reports import FileHits
from .sources import is_test, sources
from .suite import COVERED_FILE, CoverageJob, SuiteRun, cover

MOST_FILES, FILES_IN_FULL, MOST_RANGES = 15, 3, 24


def measure(job: CoverageJob) -> Score:
    files, failing = _cover_all(job)
    Path(job.suites[0].out).with_name(COVERED_FILE).write_text(json.dumps(_covered(files)))
    fields: Counter[str] = Counter()
    covered = total = 0
    for kind, hits in (each for file in files.values() for each in file.counted.items()):
        fields.update({f"{kind}_covered": sum(hits), kind: len(hits)})
        covered, total = covered + sum(hits), total + len(hits)
    return Score(100 * covered / total, fields, _feedback(files, total, failing))


def _covered(files: dict[str, FileHits]) -> dict[str, object]:
    """The detail that the audit needs."""
    changed = git_paths("diff", "--name-only", "--relative", "HEAD")
    return {
        "files": {
            path: {
                "lines": file.lines,
                "taken": Counter(
                    line for (line, _), hit in {**file.branches, **file.statements}.items() if hit
                ),
            }
            for path, file in files.items()
        },
        "rewritten": sorted(files.keys() & set(changed)),
    }


def _cover_all(job: CoverageJob) -> tuple[dict[str, FileHits], list[str]]:
    """What is covered of each file, and the failing tests."""
    tracked = filter(os.path.isfile, git_paths("ls-files"))
    paths = [path for path in tracked if not is_test(path, job.tests)]
    found: dict[str, FileHits] = {}
    failing = []
    for suite in job.suites:
        if files := _source_of(suite, paths, job):
            covered, failed = cover(suite, files)
            failing += failed
            for path, file in covered.items():
                found.setdefault(path, FileHits()).merge(file)
    if not any(file.lines or file.branches for file in found.values()):
        raise Failure("there is no source to cover; name its folders in [eval] source")
    return found, failing


def _source_of(suite: SuiteRun, paths: list[str], job: CoverageJob) -> list[str]:
    """The source files in the suite's folder, except those that belong to nested suites."""
    if suite.report:
        files = [path for path in paths if not job.source or matches(path, job.source)]
    else:
        files = sources(paths, tuple(suite.suffixes), job.source)
    inner = [it.folder for it in job.suites if it.folder.startswith(f"{suite.folder}/")]
    mine = [file for file in files if suite.folder == "." or file.startswith(f"{suite.folder}/")]
    return [file for file in mine if not matches(file, [*job.exclude, *inner])]


def _feedback(files: dict[str, FileHits], total: int, failing: list[str]) -> Iterator[str]:
    ranked = sorted((p for p in files if files[p].missed), key=lambda p: (-files[p].missed, p))
    if ranked:
        yield "Not covered, largest gain first:"
    for rank, path in enumerate(ranked[:MOST_FILES]):
        gaps = _gaps(files[path], total if rank < FILES_IN_FULL else MOST_RANGES)
        yield f"{path} (+{100 * files[path].missed / total:.2f} points): {'; '.join(gaps)}"
    if len(ranked) > MOST_FILES:
        yield f"... and {len(ranked) - MOST_FILES} more files"
    if failing:
        yield "These tests fail. Ignore those that failed before your change too:"
        yield from (f"| {name}" for name in failing[:MOST_FILES])


def _gaps(file: FileHits, most: int) -> Iterator[str]:
    runs = [list(run) for hit, run in groupby(sorted(file.lines), file.lines.get) if not hit]
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    partly = {n for (n, _), hit in file.branches.items() if not hit and file.lines.get(n, True)}
    for kind, places in (("lines", ranges), ("a branch at", [*map(str, sorted(partly))])):
        if places:
            yield f"{kind} {', '.join(places[:most])}{', ...' if len(places) > most else ''}"
