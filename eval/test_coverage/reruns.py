"""Running the tests of a commit again for the audit, each time in a fresh tree."""

import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from tenet.judge.eval_runner import EvalRunner, memo_key
from tenet.judge.regression import GuardRun
from tenet.languages.base import Suite
from tenet.languages.reports import read_report
from tenet.languages.results import Case, Status
from tenet.languages.suites import REPORT, run_suite
from tenet.records import Record
from tenet.text import clip
from tenet.workspace.sandbox.process import Output
from tenet.workspace.sandbox.session import Session

from ..builtin import observing
from .plan import CoveragePlan

ASSERTION = re.compile(
    r"(?i)\bassert|\bexpect(ed|\()|DID NOT RAISE|DID NOT WARN|^Failed:|snapshot|promise (re\w+) "
)
CHAINED_ASSERTION = re.compile(r"(?m)^(AssertionError\b|Failed:|assert )")
# For a runner's whole output, which also quotes the tests' source, and for stack traces.
PRINTED_ASSERTION = re.compile(
    r"(?m)Assertion\w*(Error|Exception)|ERR_ASSERTION|[Aa]ssertion\b.*\bfailed|^\s*Expected\b"
    r"|\bexpected\b.*\b(got|but|to)\b|^\s+\w+_test\.go:\d+: |^\s*(operator|Difference\b.*):"
    r"|test did not panic|/ava/lib/assert\.js|^\s*Value is not "
)


class FileCoverage(Record):
    lines: dict[int, bool]
    taken: dict[int, int]  # how many of each line's branches


class Measured(Record):
    files: dict[str, FileCoverage]
    rewritten: tuple[str, ...]  # source that was changed while the tests ran
    tests: list[dict[str, Status]]  # for each suite


class Rerun(GuardRun):
    asserted: frozenset[str]  # tests that an assertion failed, and no crash; "" if it has no name

    @property
    def broke(self) -> bool:
        """It failed without naming a test. A partial run may fail only a coverage threshold."""
        return bool(self.failure and not self.tests)


class Edit(NamedTuple):
    """A text that a file has in place of its own."""

    path: str
    text: str


def measure(eval_runner: EvalRunner, plan: CoveragePlan, commit: str) -> Measured:
    workspace = eval_runner.workspace
    facts = (
        "covered lines and reported tests",
        eval_runner.eval.command,
        eval_runner.reading(commit).score,
    )
    key = memo_key(workspace, workspace.view(commit), *facts)
    if memo := eval_runner.memos.get(key):
        return Measured.model_validate(memo)
    subject = "is flaky: on another run the eval"
    with observing(eval_runner, commit, dict[str, Any], subject) as (observed, session):
        tests = [_results(session, number) for number in range(len(plan.suites))]
    found = Measured(**observed, tests=tests)
    eval_runner.memos.put(key, found.model_dump(mode="json"))
    return found


def rerun(
    eval_runner: EvalRunner,
    commit: str,
    suite: Suite,
    files: list[str],
    seed: int,
    edit: Edit | None = None,
) -> Rerun:
    """These test files, or with none the whole suite, without coverage."""
    workspace = eval_runner.workspace
    command = f"{suite.before}{suite.language.plain_command(suite)} {shlex.join(files)}".strip()
    with TemporaryDirectory(dir=workspace.folder) as folder:
        if edit:
            Path(folder, "text").write_bytes(edit.text.encode(errors="surrogateescape"))
            copy = shlex.join(["cp", f"{workspace.sandbox.run}/edit/text", f"./{edit.path}"])
            command = f"{copy} && {{ {command}\n}}"
        view, seeded = workspace.view(commit), {"PYTHONHASHSEED": str(seed)}
        with workspace.open(
            view, seeded, {"edit": Path(folder)}, eval_runner.files.protected
        ) as session:
            output, cases = run_suite(command, session, 3 * eval_runner.seconds + 10)
            return _read_rerun(suite, output, cases)


def _read_rerun(suite: Suite, output: Output, cases: dict[str, Case]) -> Rerun:
    errors = {name: case.detail for name, case in cases.items() if case.status is Status.FAILED}
    if suite.takes_files and cases:
        asserted = [name for name, error in errors.items() if _is_assertion(error)]
    elif output.status and any(map(PRINTED_ASSERTION.search, [output.text, *errors.values()])):
        asserted = list(errors) or [""]
    else:
        asserted = []
    return Rerun(
        failure=output.failure,
        tests=_statuses(cases),
        output=clip(output.text, 4000),
        seconds=output.seconds,
        asserted=frozenset(asserted),
    )


def _is_assertion(error: str) -> bool:
    """In a chain of Python exceptions, the assertion comes after the exception that it tests."""
    return bool(ASSERTION.search(error.partition("\n")[0]) or CHAINED_ASSERTION.search(error))


def _results(session: Session, suite: int) -> dict[str, Status]:
    output, report = (session.left(f"{suite}/{name}") for name in ("output", REPORT))
    return _statuses(read_report(output.decode(errors="replace"), report))


def _statuses(cases: dict[str, Case]) -> dict[str, Status]:
    return {name: case.status for name, case in cases.items()}
