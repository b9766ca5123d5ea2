"""Results from JUnit XML files, for runners that Tenet has no reporter for, such as Maven's."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from junitparser import JUnitXml, JUnitXmlError, TestCase

from ..workspace.files import read_inside
from .results import Case, Status

LARGEST_FILE = 32 * 1024 * 1024


def written_results(tree: Path, since_ns: int) -> Iterator[tuple[str, Case]]:
    """From each JUnit file that a command has written in the tree since that time."""
    paths = (Path(at, name) for at, _, names in os.walk(tree) for name in names)
    for path in sorted(path for path in paths if path.suffix == ".xml"):
        with suppress(OSError, SyntaxError, JUnitXmlError):  # any other XML file
            if path.lstat().st_ctime_ns > since_ns:
                content, _ = read_inside(tree, str(path.relative_to(tree)), LARGEST_FILE)
                yield from [_result(t) for suite in JUnitXml.fromstring(content) for t in suite]


def _result(test: TestCase) -> tuple[str, Case]:
    name = ".".join(filter(None, (test.classname, test.name)))
    if test.is_failure or test.is_error:
        return name, Case(Status.FAILED, "\n".join(each.message or "" for each in test.result))
    return name, Case(Status.SKIPPED if test.is_skipped else Status.PASSED)
