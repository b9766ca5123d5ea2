"""Tells the tests that failed an assertion from those that crashed or did not compile."""

import re
from collections.abc import Callable

from tenet.languages.base import Suite
from tenet.languages.results import Case, Status
from tenet.workspace.sandbox.process import Output

ASSERTION = re.compile(
    r"(?i)\bassert|\bexpect(ed|\()|DID NOT RAISE|DID NOT WARN|^Failed:|snapshot|promise (re\w+) "
)
CHAINED_ASSERTION = re.compile(r"(?m)^(AssertionError\b|Failed:|assert )")
# Stricter, for a runner's whole output, which also quotes the tests' source.
PRINTED_ASSERTION = re.compile(
    r"(?m)Assertion\w*(Error|Exception)|ERR_ASSERTION|[Aa]ssertion\b.*\bfailed|^\s*Expected\b"
    r"|\bexpected\b.*\b(got|but|to)\b|^\s+\w+_test\.go:\d+: |^\s*(operator|Difference\b.*):"
    r"|test did not panic|/ava/lib/assert\.js|^\s*Value is not "
)
GO_CRASH = re.compile(r"(?m)^(panic|fatal error): ")
RUST_PANIC = re.compile(r"thread '([^']+)'.* panicked at (?:'(?s:.*?)', )?(\S+\.rs):(\d+):\d+")

IsTestLine = Callable[[str, int], bool]  # given a file and the number of a line


def failed_assertions(
    suite: Suite, output: Output, cases: dict[str, Case], is_test_line: IsTestLine
) -> list[str]:
    """The names of the tests. "" stands for one that the runner did not name."""
    errors = {name: case.detail for name, case in cases.items() if case.status is Status.FAILED}
    printed = "\n".join([output.text, *errors.values()])
    match suite.language.name:
        case "go":
            return [] if GO_CRASH.search(printed) else list(errors)
        case "rust":  # an assertion is a panic too, but one that starts in the test
            panics = RUST_PANIC.findall(printed)
            crashed = (test for test, file, line in panics if not is_test_line(file, int(line)))
            endings = tuple(f".{test.replace('::', '.')}" for test in crashed)
            return [name for name in errors if not name.endswith(endings)]
        case _ if cases and (suite.takes_files or suite.runner == "pytest"):
            return [name for name, error in errors.items() if _is_assertion(error)]
    return (list(errors) or [""]) if output.status and PRINTED_ASSERTION.search(printed) else []


def _is_assertion(error: str) -> bool:
    """In a chain of Python exceptions, the assertion comes after the exception that it tests."""
    return bool(ASSERTION.search(error.partition("\n")[0]) or CHAINED_ASSERTION.search(error))
