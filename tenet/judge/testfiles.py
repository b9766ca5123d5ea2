"""Telling a project's tests, and what they rest on, from its source."""

import re

from .diff import Diff

TEST_FILE = re.compile(
    r"(^|/)((tests?|__tests__|specs?|__snapshots__)/|(tests?([-_][^/]*)?|[^/]*[-_.](tests?|spec))"
    r"\.(py|go|rb|sh|[cm]?[jt]sx?)$)"
)
RUNNER_FILE = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml|py)|pytest/.*|(site|user)customize\.py|tox\.ini"
    r"|setup\.cfg|pyproject\.toml|package\.json|Makefile|(jest|vitest|vite|eslint)\.[^/]*"
    r"|\.(mocharc|eslintrc|eslintignore|flake8|coveragerc)[^/]*|\.?(ruff\.toml|mypy\.ini)"
    r"|tsconfig[^/]*\.json|unittest\.py|unittest/.*)$"
)


def test_side(diff: Diff) -> set[str]:
    """The changed paths that are tests, or hold what tests expect."""
    return set(filter(TEST_FILE.search, diff.paths))
