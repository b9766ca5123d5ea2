"""What the built-in tells its script."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class MypySettings:
    file: str = ""
    exclude: Sequence[str] = ()
    names_files: bool = False  # whether the file says what to check


@dataclass(frozen=True)
class QualityJob:
    paths: Sequence[str]
    exclude: Sequence[str]
    header: str
    python: bool
    node: bool
    linter: str | None  # the project's own for JavaScript: "eslint" or "biome"
    program: bool  # whether the project is a command-line program, and so has reason to print
    mypy: MypySettings

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> QualityJob:
        return cls(**{**fields, "mypy": MypySettings(**fields["mypy"])})
