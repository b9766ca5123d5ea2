"""Running the tests of a commit again for the audit, each time in a fresh tree."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from xml.etree import ElementTree

from tenet.eval_runner import memo_key

from tenet.judge.eval_runner import EvalRunner
from tenet.judge.output.reports import Status, results
from tenet.judge.regression import GuardRun
from tenet.records import Record
from tenet.text import clip
from tenet.workspace.runners import Suite
from tenet.workspace.sandbox.process import Output
from tenet.workspace.sandbox.session import Session

from ..builtin import observing
from ..sandbox.script import uncoloured
from .plan import REPORTING_RUNNERS, CoveragePlan
from .reporting import JEST, JUNIT

ASSERTION = re.compile(
    r"(?i)\bassert|\bexpect(ed|\()|DID NOT RAISE|DID NOT WARN|^Failed:|snapshot|promise (re\w+) "
)
# In a runner's whole output, which also quotes the tests' source.
PRINTED_ASSERTION = re.compile(
    r"(?m)Assertion\w*(Error|Exception)|ERR_ASSERTION|[Aa]ssertion\b.*\bfailed|^\s*Expected\b"
    r"|\bexpected\b.*\b(got|but|to)\b|^\s+\w+_test\.go:\d+: |^\s*(operator|Difference\b.*):"
    r"|test did not panic"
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
        """A few files alone miss a coverage threshold, so the status counts only without names."""
        return bool(self.failure and not self.tests)


class Edit(NamedTuple):
    """A text that a file has in place of its own."""

    path: str
    text: str


def measure(eval_runner: EvalRunner, plan: CoveragePlan, commit: str) -> Measured:
    workspace = eval_runner.workspace
    facts = ("covered lines", eval_runner.eval.command, eval_runner.reading(commit).score)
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
    plan: CoveragePlan,
    commit: str,
    suite: Suite,
    files: list[str],
    seed: int,
    edit: Edit | None = None,
) -> Rerun:
    """These test files, or with none the whole suite, without coverage."""
    workspace = eval_runner.workspace
    command, env = plan.instrumented(suite, workspace.sandbox.io, files)
    options = f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS "{shlex.quote(env["PYTEST_ADDOPTS"])}'
    command = f"{options}; {suite.before}{command}"
    with TemporaryDirectory(dir=workspace.folder) as folder:
        if edit:
            Path(folder, "text").write_bytes(edit.text.encode(errors="surrogateescape"))
            copy = shlex.join(["cp", f"{workspace.sandbox.run}/edit/text", f"./{edit.path}"])
            command = f"{copy} && {{ {command}\n}}"
        view, seeded = workspace.view(commit), {"PYTHONHASHSEED": str(seed)}
        with workspace.open(
            view, seeded, {"edit": Path(folder)}, eval_runner.files.protected
        ) as session:
            output = session.run(command, 3 * eval_runner.seconds + 10)
            return _read_rerun(suite, output, session.left(JUNIT), session.left(JEST))


def _read_rerun(suite: Suite, output: Output, junit: bytes, jest: bytes) -> Rerun:
    tests = results(output.text, junit, jest)
    failed = [name for name, status in tests.items() if status is Status.FAILED]
    if suite.runner in REPORTING_RUNNERS and tests:
        firsts = (uncoloured(text).partition("\n")[0] for text in _errors(junit, jest))
        asserted = [n for n, why in zip(failed, firsts, strict=False) if ASSERTION.search(why)]
    elif output.status and PRINTED_ASSERTION.search(output.text):
        asserted = failed or [""]
    else:
        asserted = []
    return Rerun(
        failure=output.failure,
        tests=tests,
        output=clip(output.text, 4000),
        seconds=output.seconds,
        asserted=frozenset(asserted),
    )


def _results(session: Session, suite: int) -> dict[str, Status]:
    output, junit, jest = (session.left(f"{suite}/{name}") for name in ("output", JUNIT, JEST))
    return results(output.decode(errors="replace"), junit, jest)


def _errors(junit: bytes, jest: bytes) -> Iterator[str]:
    """Each failed test's error, in the order of `results`."""
    for case in ElementTree.fromstring(junit).iter("testcase") if junit else ():
        faults = [child for child in case if child.tag in ("failure", "error")]
        if faults and case.get("classname"):
            yield faults[0].get("message", "")
    for file in json.loads(jest)["testResults"] if jest else ():
        failed = (test for test in file["assertionResults"] if test["status"] == "failed")
        yield from ("".join(test.get("failureMessages") or ()) for test in failed)
