"""Each Rust test's result, from what the scripts in sandbox/reporter logged.

A test is named by its target's root file and its path, as in `src/lib.tests.adds`. A doctest is
named by its file and item, as in `src/lib.Cart.total[doc]`, since its line number moves.
"""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from ...text import clip, plain
from ..results import Case, Status, failure_details, status_of

# A reason may stand between the result and the name, and may have several lines.
LOGGED = re.compile(
    r"(?ms)^(?P<result>ok|failed|ignored)\b.*? (?P<name>\S+)(?: <[\d.]+s>)?\n"
    r"(?=(?:ok|failed|ignored)\b|\Z)"
)
DOCTEST = re.compile(
    r"test (?P<title>(?P<file>\S+) - (?P<item>.*?) ?\(line (?P<line>\d+)\))( - [a-z ]+)? \.\.\. "
    r"(?P<result>ok|FAILED|ignored)"
)
FAILURE = re.compile(r"---- (.+) stdout ----")
DETAIL = 4000


def logged_results(log: str) -> list[tuple[str, Case]]:
    kind, subject, rest = log.split("\0", 2)
    if kind == "doctests":
        return list(_doctests(subject, plain(rest).split("\n")))
    if kind == "unbuilt":
        return [(_stem(subject), Case(Status.UNCOLLECTED, _compiler_errors(rest), subject))]
    return list(_binary(subject.splitlines(), *rest.split("\0", 3)))


def _binary(
    sources: list[str], harness: str, exit_status: str, results: str, output: str
) -> Iterator[tuple[str, Case]]:
    root, details = sources[0], _details(plain(output).split("\n"))
    statuses = {found["name"]: status_of(found["result"]) for found in LOGGED.finditer(results)}
    for name, status in statuses.items():
        case = Case(status, details.get(name, ""), _file_of(name, sources))
        yield f"{_stem(root)}.{name.replace('::', '.')}", case
    if exit_status != "0" and Status.FAILED not in statuses.values():
        # After an abort or a stack overflow, the remaining tests were never reached.
        status = Status.UNCOLLECTED if harness == "libtest" else Status.FAILED
        yield _stem(root), Case(status, output[-DETAIL:], root)
    elif harness != "libtest":
        yield _stem(root), Case(Status.PASSED, "", root)


def _doctests(workspace: str, lines: list[str]) -> Iterator[tuple[str, Case]]:
    details, found = _details(lines), filter(None, map(DOCTEST.match, lines))
    for test in sorted(found, key=lambda test: int(test["line"])):
        file = posixpath.normpath(posixpath.join(workspace, test["file"]))
        item = re.sub(r"<.*>", "", test["item"]).replace("::", ".")
        name = ".".join(filter(None, (_stem(file), item)))
        yield f"{name}[doc]", Case(status_of(test["result"]), details.get(test["title"], ""), file)


def _details(lines: list[str]) -> dict[str, str]:
    names = (found[1] if found else None for found in map(FAILURE.match, lines))
    return failure_details(lines, names, r"failures:|test result:")


def _file_of(test: str, sources: list[str]) -> str:
    """The file of the innermost module around the test that has a file of its own."""
    folder, modules = posixpath.dirname(sources[0]), test.split("::")[:-1]
    paths = (posixpath.join(folder, *modules[:depth]) for depth in range(len(modules), 0, -1))
    files = (file for path in paths for file in (f"{path}.rs", f"{path}/mod.rs"))
    return next((file for file in files if file in sources), sources[0])


def _compiler_errors(messages: str) -> str:
    errors = []
    for line in messages.split("\n"):
        with suppress(ValueError, LookupError, TypeError):
            if (message := json.loads(line))["level"] == "error":
                errors.append(plain(message["rendered"]))
    return clip("".join(errors) or messages, DETAIL)


def _stem(file: str) -> str:
    return file.removesuffix(".rs")
