"""The findings in comments, whatever the language: TODOs and missing headers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from .report import QualityFinding, QualityReport

TODO = re.compile(r"\b(TODO|FIXME|XXX|HACK)\b(?![-_/.]\w)|(?i:^\W*(todo|fixme)\s*[:(]|@todo\b)")
WORD = re.compile(r"[^\W\d_]+")
HEADER_LINES, HEADER_WORDS = 30, 3


def read_comments(report: QualityReport, header: str) -> None:
    for finding in [*_todos(report), *(_headers(report, header) if header else ())]:
        report.add(finding)


def _todos(report: QualityReport) -> Iterator[QualityFinding]:
    for path, scan in report.files.items():
        for line, text in scan.comments:
            if found := TODO.search(text):
                yield QualityFinding(
                    path, line, "todos", "todo", text[found.start() :].strip("#/*\"' ")
                )


def _headers(report: QualityReport, tag: str) -> Iterator[QualityFinding]:
    """Report each file whose header is missing, too short, or the same as another file's."""
    headers = {
        path: _header(scan.comments, tag)
        for path, scan in report.files.items()
        if scan.statements or scan.names
    }
    distinct_words = {path: _without_path(words, path) for path, words in headers.items()}
    times = Counter(distinct_words.values())
    for path, words in headers.items():
        if len(words) < HEADER_WORDS or times[distinct_words[path]] > 1:
            wanted = f"needs a comment at the top: {tag}, then a sentence about this file alone"
            yield QualityFinding(path, 1, "missing_headers", "header", wanted)


def _header(comments: list[tuple[int, str]], tag: str) -> list[str]:
    tagged = (text for line, text in sorted(comments) if line <= HEADER_LINES and tag in text)
    return WORD.findall(next(tagged, "").partition(tag)[2].lower())


def _without_path(words: list[str], path: str) -> tuple[str, ...]:
    """Drop the words of the file's path, so that they don't make a header look unique."""
    own = WORD.findall(path.lower())
    return tuple(word for word in words if word not in own)
