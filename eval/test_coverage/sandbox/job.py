"""What the built-in tells its script."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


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


@dataclass(frozen=True)
class CoverageJob:
    suites: Sequence[SuiteRun]
    source: Sequence[str]
    exclude: Sequence[str]
    tests: Sequence[str]

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> CoverageJob:
        return cls(**{**fields, "suites": [SuiteRun(**it) for it in fields["suites"]]})
