"""Finding a Python project's tests, and reading what unittest prints."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from ...workspace.project import Project
from ..results import Case, Status, failure_details, status_of

PYTEST_FILE = re.compile(r"\A(?s:.*/)?+(test_[^/]*|[^/]*_test)\.py$")
# Names that unittest finds, and pytest only when told.
UNITTEST_FILE = re.compile(r"^test\.py$|(^|/)(tests|tests/test[^/]*)\.py$")
PYTEST_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|pyproject\.toml|setup\.cfg|(pytest|tox)\.ini|requirements[\w/-]*\.txt)$"
)
PYTEST_DJANGO = re.compile(r"pytest[-_]django|django\.setup\(|(?m:^DJANGO_SETTINGS_MODULE\s*=)")
DOTS = " ... "
UNITTEST_START = re.compile(r"(\w+) \(([\w.]+)\)(?: \.\.\. |$)")
UNITTEST_RESULT = re.compile(
    r"""skipped(?= ['"])|(?:ok|FAIL|ERROR|skipped|expected failure|unexpected success)$"""
)
UNITTEST_FAILURE = re.compile(r"(?:FAIL|ERROR): (\w+) \(([\w.]+)\)")
DETAIL_END = r"\s*(?:={20}|Ran \d)"


def has_python_tests(project: Project) -> bool:
    return bool(project.matching(PYTEST_FILE) or project.matching(UNITTEST_FILE))


def pytest_command(project: Project) -> str:
    only_unittest = has_python_tests(project) and not project.matching(PYTEST_FILE)
    return "python3 -m pytest -q" + " -o 'python_files=test*.py'" * only_unittest


def django_command(project: Project) -> str:
    """Django's own runner, for a Django project that has not set pytest up to run its tests."""
    settings = "\n".join(map(project.text, project.matching(PYTEST_SETTINGS)))
    if "django" not in project.text("manage.py") or PYTEST_DJANGO.search(settings):
        return ""
    return "python3 manage.py test --noinput"


def defined_tests(path: str, source: str) -> list[str]:
    body = ast.parse(source, path).body
    methods = [node for each in body if isinstance(each, ast.ClassDef) for node in each.body]
    return [
        node.name
        for node in (*body, *methods)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test")
    ]


def unittest_results(lines: list[str]) -> Iterator[tuple[str, Case]]:
    headings = map(UNITTEST_FAILURE.match, lines)
    failed = (_unittest_name(*it.groups()) if it else None for it in headings)
    details = failure_details(lines, failed, DETAIL_END)
    for name, status in _statuses(lines):
        # The list of failures at the end is right even where a test's own output ended in "ok".
        yield name, Case(Status.FAILED, details[name]) if name in details else Case(status)


def _statuses(lines: list[str]) -> Iterator[tuple[str, Status]]:
    """`test_a (m.C) ... ok`. A docstring may come before the dots, and any output after them."""
    running = ""
    for line, following in pairwise([*lines, ""]):
        if (start := UNITTEST_START.match(line)) and DOTS in line + following:
            running = _unittest_name(*start.groups())
        if running and (result := UNITTEST_RESULT.search(line.split(DOTS, 1)[-1])):
            yield running, status_of(result[0])
            running = ""


def _unittest_name(method: str, holder: str) -> str:
    """The test's dotted name. Before Python 3.11, unittest prints only the class in brackets."""
    return holder if holder.endswith(f".{method}") else f"{holder}.{method}"
