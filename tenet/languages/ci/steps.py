"""What a project's CI does to check a pull request, as commands that a sandbox can try."""

from enum import StrEnum

from pydantic import Field

from ...records import Record


class Role(StrEnum):
    SETUP = "setup"  # installs, with the network
    BUILD = "build"  # makes files from the source, offline
    TEST = "test"
    CHECK = "check"  # a linter, a type checker or a format check; it changes no file
    FORMAT = "format"  # rewrites files
    SERVICE = "service"  # keeps running beside the tests


class Step(Record):
    role: Role
    command: str  # a shell line that stands alone, run from the project's working folder
    source: str  # where it was read, such as ".github/workflows/ci.yml, job test"


class LeftOut(Record):
    command: str
    source: str
    why: str
    role: Role | None = None  # TEST where it runs tests that no other step runs


class Steps(Record):
    """The steps in the order in which they run, and the variables that they all need."""

    steps: tuple[Step, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    env: dict[str, str] = Field(default_factory=dict)
    ci_runs_tests: bool = False  # a workflow does, directly or through tox, make or a script

    def commands(self, *roles: Role) -> tuple[str, ...]:
        return tuple(step.command for step in self.steps if step.role in roles)
