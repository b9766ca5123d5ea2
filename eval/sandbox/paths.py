"""Kinds of file, and lists and patterns of paths."""

from __future__ import annotations

import os
import posixpath
import re
import subprocess
from collections.abc import Sequence
from fnmatch import fnmatchcase

PYTHON = (".py",)
TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
NODE = TYPESCRIPT + JAVASCRIPT
GO, RUST = (".go",), (".rs",)
SOURCE = PYTHON + NODE + GO + RUST
MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml")
# Files that a runner takes as an argument.
TEST_MODULE = re.compile(
    r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$|[^/]*[._-](test|spec)\.[cm]?[jt]sx?$"
)
TEST_PATH = re.compile(
    r"(^|/)([Tt]ests?|__(tests?|mocks|snapshots|fixtures)__|testdata|[^/]*\.Tests)/"
    r"|(^|/)(conftest\.py|tests?\.([cm]?[jt]sx?|rs))$"
    rf"|_test\.(go|rb|exs|dart)$|_tests?\.rs$|_spec\.rb$|{TEST_MODULE.pattern}"
)


def git_paths(command: str, *options: str) -> list[str]:
    """The paths that a git command lists."""
    listed = subprocess.check_output(["git", command, "-z", *options])
    return os.fsdecode(listed).split("\0")[:-1]


def matches(path: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern matches. A folder matches everything in it, and `*` also matches `/`."""
    plain = [posixpath.normpath(pattern.replace("\\", "/")) for pattern in patterns]
    forms = [form for p in plain for form in (p, f"{p}/*", p.replace("**/", ""))]
    return "." in plain or any(fnmatchcase(path, form) for form in forms)
