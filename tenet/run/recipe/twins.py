"""Commands that run the same tests or checks, such as one with coverage and one without."""

import re

from ...judge.guard_steps import GuardStep
from ...judge.regression import GuardRun
from ...workspace.project import Project

# Words that change how tests are measured or reported, and not which tests run.
REPORTING = re.compile(
    r"\b(python[\d.]* (-\w+ )*?-\w*m|coverage run( -p| --[\w-]+(=\S+)?)* -m|npx|c8|nyc) "
    r"|\s(-[vq]+|--verbose|--quiet|-race|--?cov[\w.-]*(=\S+)?|--(junit-?xml|color|tb)=\S+)(?=\s|$)"
)


def plain_form(command: str) -> str:
    """Twins have the same plain form, so only one of them needs to be run."""
    return " ".join(REPORTING.sub("", command).split())


def commands_in(command: str, project: Project) -> set[str]:
    """What it runs in the end, through package.json scripts and make recipes."""
    return {step.command for step in GuardStep(command, project).split()}


def repeats(run: GuardRun, other: GuardRun) -> bool:
    """Whether every test that passes in `run` passes in `other` too."""
    return bool(run.passed) and passing_tests(run) <= passing_tests(other)


def passing_tests(*runs: GuardRun) -> set[tuple[str, str]]:
    """With each test's file, because two subprojects may give their tests the same names."""
    return {(run.files.get(name, ""), name) for run in runs for name in run.passed}
