"""The project's linters, format checks and type checkers, on checks that are not yet frozen."""

import re
from collections.abc import Collection, Iterator

from ...judge.findings import new_findings
from ...judge.guard_steps import GuardStep
from ...judge.judge import Judge

# What a checker says of a test for code that is still to be written.
NOT_BUILT_YET = re.compile(
    r"(?i)has no (attribute|\w* ?member|field)|no (exported member|method|function|variant|name)"
    r"|(cannot|can't|could not|unable to) (find|resolve|import)|unresolved|undefined: |not found in"
    r"|does not exist|unknown (attribute|import|field)|unexpected keyword"
    r"|too (many|few) \w* ?arg"
    r"|expected [\d-]+ arguments|\[(call-arg|call-overload|arg-type|import-\w+)\]"
    r"|\bTS(2345|2353|2769|2554)\b|\bE0(061|308|425|432|433|599)\b"
)


def lint_faults(
    judge: Judge, commit: str, files: Collection[str], expected: Collection[str]
) -> Iterator[str]:
    """The new findings in `files`, except those with an `expected` text or about missing code."""
    workspace = judge.workspace
    base = workspace.view(workspace.base)
    view = workspace.view(commit)
    for guard in judge.guards:
        steps = GuardStep(guard.command, workspace.project(view)).split()
        if not (checkers := [step for step in steps if step.is_checker]):
            continue
        with workspace.open(view, readonly=guard.files.protected, installed_for=base) as session:
            outputs = [(step, session.run(step.command, guard.seconds)) for step in checkers]
        found = [f for step, said in outputs for f in step.findings(said, workspace.sandbox.work)]
        for finding in new_findings(guard.on_base().findings, found):
            foreseen = any(piece.lower() in finding.text.lower() for piece in expected)
            if finding.path in files and not (foreseen or NOT_BUILT_YET.search(finding.text)):
                yield f"`{guard.command}` refuses this: {finding.text}"
