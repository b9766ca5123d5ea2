"""The input and the results of the scripts that run a project's commands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Program:
    """A command that the project gives its users."""

    name: str
    target: str  # [folder/]module:function, a module, or a file
    runner: str  # entry, module, node, tsx, bash or binary

    @property
    def command(self) -> str:
        """Installing creates no command for a package's `__main__.py`."""
        return f"python3 -m {self.name}" if self.runner == "module" else self.name


@dataclass(frozen=True)
class MeasuredCommand:
    name: str
    argv: Sequence[str]
    weight: float = 1  # telemetry-rl: its share of the score
    note: str = ""  # telemetry-rl: what the log says of it
    expect: Sequence[str] = ()  # onboarding-success: what it must print
    creates: Sequence[str] = ()  # onboarding-success: the paths that it must leave


@dataclass(frozen=True)
class CommandsJob:
    programs: Sequence[Program]
    commands: Sequence[MeasuredCommand]
    build: Sequence[str]
    timeout: float
    probes: Sequence[MeasuredCommand] = ()  # cli-speed: compared with the base, but not timed
    runs: int = 0  # cli-speed: timed runs of each command; 0 for as many as fit
    in_project: bool = True  # onboarding-success: start in a copy of the project, else empty
    note: str = ""  # telemetry-rl: what was read from the log
    temporary: Sequence[str] = ()  # the session's own folders, which are put back after a command


def scratch(job: CommandsJob) -> Path:
    return Path(job.temporary[0], "tenet-eval")


@dataclass(frozen=True)
class CommandResult:
    """What one run of a command did."""

    status: int | None  # None after a timeout
    stdout: str
    stderr: str
    files: dict[str, str]  # the start of each file that it wrote
    ms: float = 0
    peak_mb: float = 0  # the resident memory of its largest process
    cpu_ms: float = 0  # of all its processes
    queued_ms: float = 0  # how long its main thread was ready, and waited for a core

    @property
    def undisturbed_ms(self) -> float:
        """The time without waiting for other programs. Its own threads' work always counts."""
        return max(self.ms - self.queued_ms, min(self.ms, self.cpu_ms))

    @property
    def text(self) -> str:
        return f"{self.stdout}\n{self.stderr}".strip()

    @property
    def ending(self) -> str:
        how = "timed out" if self.status is None else f"exited with {self.status}"
        said = self.stderr.strip() or self.stdout.strip()
        return f"{how}: {said if len(said) < 540 else said[:200] + ' ... ' + said[-330:]}"
