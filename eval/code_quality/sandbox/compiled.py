"""Scans Go and Rust files for the findings that need no linter."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from .report import QualityFinding, Scan

COMMENT = r"(?s)//[^\n]*|/\*.*?\*/"
LITERAL = r""""(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'"""


@dataclass(frozen=True)
class LinePatterns:
    raw_string: str
    debug_print: str
    padding: str  # a statement that only makes a name look used


GO = LinePatterns(
    r"`[^`]*`", r"(?<![\w.])(?<!func )(?<!\) )(print(ln)?|spew\.Dump)\(", r"\b_ = &?\w+\s*$"
)
RUST = LinePatterns(r'\b[bc]?r(#*)".*?"\1', r"\bdbg!", r"\b_(: .*)? = &?\w+;")


def scan_compiled(
    path: str, patterns: LinePatterns, test_lines: Callable[[str], Collection[int]] = lambda _: ()
) -> Scan:
    text, scan = Path(path).read_text(errors="replace"), Scan()
    tests, prose = test_lines(text), re.compile(f"{COMMENT}|{patterns.raw_string}|{LITERAL}")
    for found in (it for it in prose.finditer(text) if it[0].startswith("/")):
        lines = enumerate(found[0].split("\n"), text.count("\n", 0, found.start()) + 1)
        scan.comments += [(number, line) for number, line in lines if number not in tests]
    code = prose.sub(lambda it: "\n" * it[0].count("\n"), text)
    for number, line in enumerate(code.split("\n"), 1):
        if line.strip() and number not in tests:
            scan.statements.append((number, number, line))
            if re.search(patterns.debug_print, line):
                scan.findings.append(QualityFinding(path, number, "debug_prints", "print", line))
            if re.search(patterns.padding, line):
                scan.escapes.append(QualityFinding(path, number, "padding"))
    return scan
