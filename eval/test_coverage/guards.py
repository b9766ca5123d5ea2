"""Finds the guards that run a language's tests, so that coverage comes from the real command."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tenet.languages import LANGUAGES
from tenet.languages.base import Language, Suite
from tenet.languages.ci.roles import label_role, program, program_role
from tenet.languages.ci.steps import Role
from tenet.languages.scripts import STEP, expanded
from tenet.workspace.project import Project

# Their coverage is switched on through the environment, so anything may start the runner.
MEASURED_THROUGH_WRAPPERS = ("python", "go", "rust")
COMPOUND = re.compile(r"[;&|<>\n]")
TASK_RUNNER = re.compile(r"(tox|nox)\b|(make|just|task|hatch|poe|pdm|invoke) ")
PYTHON_PROGRAM = re.compile(
    r"python|coverage|tox|nox|hatch|poe|pdm|invoke|django|unittest|\S*\.py\b"
)


def guarded_suites(language: Language, guards: Sequence[str], project: Project) -> Iterator[Suite]:
    wraps = language.name in MEASURED_THROUGH_WRAPPERS
    for command in map(_without_linters, guards):
        suite = language.suite_for(command)
        if suite and not COMPOUND.search(command):
            yield suite
        elif suite and wraps:
            yield replace(suite, takes_files=False)
        elif wraps and _language_tested(command, project) is language:
            yield Suite(language, "", command)


def _without_linters(guard: str) -> str:
    """A linter that fails would keep the tests after it from running."""
    steps = [step.strip() for step in STEP.findall(guard)]
    if " && ".join(steps) != guard or re.search(r"[(){}`\n]", guard):
        return guard
    return " && ".join(step for step in steps if program_role(step) is not Role.CHECK)


def _language_tested(command: str, project: Project) -> Language | None:
    """Whose tests a command runs, when it does not name the runner itself."""
    if not (step := next(filter(_runs_tests, STEP.findall(command)), None)):
        return None
    if PYTHON_PROGRAM.match(program(step)):
        return next(each for each in LANGUAGES if each.name == "python")
    present = [each for each in LANGUAGES if each.coverage_suites(project)]
    named = [each for each in LANGUAGES if each.suite_for(expanded(command, project))]
    return (named or present)[0] if len(named or present) == 1 else None


def _runs_tests(step: str) -> bool:
    step = re.sub(r"\bcoverage run( --\S+)*", "python", step.strip())
    if runner := TASK_RUNNER.match(program(step)):
        # Unless told otherwise, tox and nox run the tests.
        return "docs" not in step and label_role(step) in (
            (Role.TEST, None) if runner[1] else (Role.TEST,)
        )
    return program_role(step) is Role.TEST
