"""Running commands in the project's folder, so that each run is a first run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from .disk import FOLDER, STRAY, Snapshot, StrayWatch, beginning
from .install import install, new_home
from .job import CommandResult, CommandsJob, MeasuredCommand
from .launch import launch


class CommandRunner:
    def __init__(self, job: CommandsJob, find_strays: bool = False) -> None:
        install(job)
        self._home = job.scratch / "home"
        self._timeout, self._env = job.timeout, new_home(self._home)
        self._snapshot = Snapshot(job.temporary)
        self._strays = StrayWatch(job.temporary) if find_strays else None
        self._write_nothing: set[str] = set()  # commands after which the disk needs no scan

    def run(self, command: MeasuredCommand, env: Mapping[str, str] | None = None) -> CommandResult:
        outcome = launch(command.argv, Path.cwd(), {**self._env, **(env or {})}, self._timeout)
        if command.name in self._write_nothing:
            return outcome
        changes = self._snapshot.changes()
        files = {self._shown(p): beginning(p) for p, time in changes.items() if time != FOLDER}
        if changes:
            self._snapshot.restore(changes)
        if self._strays:
            strays = (path for path in self._strays.written() if path not in self._snapshot.times)
            files.update({STRAY + path: "" for path in strays})
        elif not changes:
            self._write_nothing.add(command.name)
        return replace(outcome, files=files)

    def run_twice(self, commands: Iterable[MeasuredCommand]) -> dict[str, list[CommandResult]]:
        """Two runs show what varies by itself."""
        return {command.name: [self.run(command), self.run(command)] for command in commands}

    def _shown(self, path: str) -> str:
        return path.replace(f"{self._home}/", "~/").replace(f"{Path.cwd()}/", "")
