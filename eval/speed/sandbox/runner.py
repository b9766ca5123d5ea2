"""Running a workload: a command that Tenet times, or a benchmark tool that reports its times."""

from __future__ import annotations

import math
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...commands.sandbox.install import install
from ...commands.sandbox.job import CommandResult, MeasuredCommand, scratch
from ...commands.sandbox.launch import file_text, launch
from ...commands.sandbox.runner import CommandRunner
from ...sandbox.script import Failure
from .harnesses import TOOLS
from .job import BYTECODE, CARGO_DEBUG, CARGO_TARGET, WorkloadJob

MOST_OUTPUT = 8_000_000  # bytes; the rest of an output or a file is compared by its checksum


class WorkloadRunner(CommandRunner):
    """Restores the disk after each run."""

    most_output = MOST_OUTPUT

    def __init__(self, job: WorkloadJob, find_strays: bool = False) -> None:
        _use_build()
        super().__init__(job, find_strays)

    def run_workload(
        self, job: WorkloadJob, before: Sequence[str] = (), env: Mapping[str, str] | None = None
    ) -> CommandResult:
        """`before` is a program that the workload runs under."""
        command = job.commands[0]
        return self.run(MeasuredCommand(command.name, [*before, *command.argv]), env)

    def _environment(self) -> dict[str, str]:
        """The sandbox's own home stays, because compilers keep their caches there."""
        return dict(os.environ)

    def _read(self, path: str) -> str:
        return file_text(path, self.most_output)


class BenchmarkRunner:
    def __init__(self, job: WorkloadJob) -> None:
        _use_build()
        install(job)
        self._tool = TOOLS[job.harness](Path(tempfile.mkdtemp(dir=scratch(job))))

    def run_workload(
        self, job: WorkloadJob, before: Sequence[str] = (), env: Mapping[str, str] | None = None
    ) -> CommandResult:
        argv = [*before, "bash", "-c", self._tool.command(job.commands[0].name)]
        env = {**os.environ, **self._tool.environment(), **(env or {})}
        return launch(argv, Path.cwd(), env, job.timeout, most_output=MOST_OUTPUT)

    def times(self, outcome: CommandResult) -> list[tuple[str, float]]:
        """A benchmark that was skipped has no time, or one that is not a number."""
        try:
            found = list(self._tool.times(outcome.stdout))
        except (ValueError, KeyError, TypeError) as error:
            raise Failure(f"{outcome.text[-3000:]}\nIts report can't be read: {error!r}") from None
        return [(name, seconds) for name, seconds in found if 0 < seconds < math.inf]


def require_success(job: WorkloadJob, outcome: CommandResult) -> CommandResult:
    if outcome.status != 0:
        how = "timed out" if outcome.status is None else f"exit status {outcome.status}"
        raise Failure(f"{outcome.text[-3000:]}\n`{job.commands[0].name}` fails ({how})")
    return outcome


def _use_build() -> None:
    """Use what the tree's build compiled, so that no run is spent on warming up."""
    if (target := Path.home() / CARGO_TARGET).exists():
        os.environ.update(CARGO_DEBUG, CARGO_TARGET_DIR=str(target))
    root = Path.home() / BYTECODE
    for file in root.rglob("*.pyc"):
        with suppress(OSError):  # the workload's own folder is read-only
            (folder := "/" / file.parent.relative_to(root) / "__pycache__").mkdir(exist_ok=True)
            shutil.copyfile(file, folder / file.name)
