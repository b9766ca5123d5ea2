"""Running a workload, with the disk restored after each run."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ...commands.sandbox.job import CommandResult, MeasuredCommand
from ...commands.sandbox.launch import file_text
from ...commands.sandbox.runner import CommandRunner
from ...sandbox.script import Failure
from .job import BYTECODE, WorkloadJob


class WorkloadRunner(CommandRunner):
    most_output = 8_000_000

    def __init__(self, job: WorkloadJob, find_strays: bool = False) -> None:
        place_bytecode()
        super().__init__(job, find_strays)

    def _environment(self) -> dict[str, str]:
        """The sandbox's own home stays, because compilers keep their caches there."""
        return dict(os.environ)

    def _read(self, path: str) -> str:
        return file_text(path, self.most_output)


def place_bytecode() -> None:
    """Put the build's bytecode beside the source, so that no run is spent on warming up."""
    root = Path.home() / BYTECODE
    for file in root.rglob("*.pyc"):
        with suppress(OSError):  # the workload's own folder is read-only
            (folder := "/" / file.parent.relative_to(root) / "__pycache__").mkdir(exist_ok=True)
            shutil.copyfile(file, folder / file.name)


def require_success(command: MeasuredCommand, outcome: CommandResult) -> CommandResult:
    if outcome.status != 0:
        how = "timed out" if outcome.status is None else f"exit status {outcome.status}"
        raise Failure(f"{outcome.text[-3000:]}\n`{command.name}` fails ({how})")
    return outcome
