"""The project's linters, format checks and type checkers, on checks that are not yet frozen."""

import re
from collections.abc import Collection, Iterator

from ...judge.findings import FindingReader, new_findings
from ...judge.guard_steps import GuardStep
from ...judge.judge import Judge
from ...workspace.installs import command_name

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
    for command, text in _findings(judge, commit, files):
        foreseen = any(piece.lower() in text.lower() for piece in expected)
        if not (foreseen or NOT_BUILT_YET.search(text)):
            yield f"`{command}` refuses this: {text}"


def _findings(judge: Judge, commit: str, files: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each with the command that found it: a guard, or a build that compiles the tests too."""
    workspace = judge.workspace
    base = workspace.view(workspace.base)
    view = workspace.view(commit)
    if failed := workspace.build_failure(view, base):
        reader = FindingReader(workspace.project(view), workspace.sandbox.work)
        found = reader.read(failed.output, failed.command)
        errors = [f.text for f in found if f.path in files and "error" in f.text]
        yield from ((command_name(failed.command), text) for text in errors or [str(failed)])
    for guard in judge.guards:
        steps = GuardStep(guard.command, workspace.project(view)).split()
        if not (checkers := [step for step in steps if step.is_checker]):
            continue
        with workspace.open(view, readonly=guard.files.protected, installed_for=base) as session:
            outputs = [(step, session.run(step.command, guard.seconds)) for step in checkers]
        found = [f for step, said in outputs for f in step.findings(said, workspace.sandbox.work)]
        new = new_findings(guard.on_base().findings, found)
        yield from ((guard.command, finding.text) for finding in new if finding.path in files)
