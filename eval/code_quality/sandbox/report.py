"""What the script is given, and what it finds. `scan.mjs` writes a `Scan` as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

LOOSE = ("any", "alias", "untyped", "generic")  # the kinds that leave a type open


@dataclass(frozen=True)
class MypySettings:
    file: str = ""
    exclude: Sequence[str] = ()
    names_files: bool = False  # whether the file says what to check


@dataclass(frozen=True)
class ClippyFlags:
    """Those of the project's own clippy command."""

    features: Sequence[str] = ()
    lints: Sequence[str] = ()


@dataclass(frozen=True)
class QualityJob:
    paths: Sequence[str]
    exclude: Sequence[str]
    header: str
    languages: Sequence[str]
    linter: str | None  # the project's own for JavaScript: "eslint" or "biome"
    program: bool  # whether the project is a command-line program, and so has reason to print
    mypy: MypySettings
    golangci: bool  # whether the project has a configuration for golangci-lint
    clippy: ClippyFlags
    report: str  # the file to write the QualityReport to


@dataclass(frozen=True, order=True)
class QualityFinding:
    path: str
    line: int
    kind: str
    rule: str = ""
    message: str = ""


@dataclass
class Scan:
    """What was found in one file."""

    findings: list[QualityFinding] = field(default_factory=list)
    # Ways to hide a finding, such as a cast. They are not scored, but a change may not add one.
    escapes: list[QualityFinding] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # its public functions, classes and methods
    comments: list[tuple[int, str]] = field(default_factory=list)  # line by line
    # First line, last line and shape: the statement without its names, types and layout.
    statements: list[tuple[int, int, str]] = field(default_factory=list)
    functions: list[tuple[int, int]] = field(default_factory=list)


@dataclass
class QualityReport:
    files: dict[str, Scan]
    tools: list[str] = field(default_factory=list)
    elsewhere: list[QualityFinding] = field(default_factory=list)  # in files that are not measured

    @property
    def findings(self) -> list[QualityFinding]:
        return sorted(finding for scan in self.files.values() for finding in scan.findings)

    @property
    def escapes(self) -> list[QualityFinding]:
        return [*self.elsewhere, *(it for scan in self.files.values() for it in scan.escapes)]

    def add(self, found: QualityFinding) -> None:
        if found.path not in self.files:
            self.elsewhere.append(replace(found, kind="elsewhere"))
        elif found.kind in ("unresolved", "unlinted"):
            self.files[found.path].escapes.append(found)
        else:
            self.files[found.path].findings.append(found)
