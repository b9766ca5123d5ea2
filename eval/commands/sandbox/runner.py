"""Running and profiling commands in the project's folder, with the disk restored after each."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from .disk import FOLDER, STRAY, Snapshot, StrayFileWatcher, file_head
from .install import install, new_home
from .job import CommandResult, CommandsJob, MeasuredCommand, scratch
from .launch import MOST_OUTPUT, launch

PYTHON_PROFILE = re.compile(r"(?m)^import time: +(\d+) \| +(\d+) \| ( *)(\S+)$")
NODE_PROFILE = re.compile(r"(?m)^node profile: (.*)$")
PROFILER = Path(__file__).with_name("profile.cjs")
SHOWN = 15


class CommandRunner:
    most_output = MOST_OUTPUT

    def __init__(self, job: CommandsJob, find_strays: bool = False) -> None:
        install(job)
        self._home = scratch(job) / "home"
        self._timeout, self._env = job.timeout, self._environment()
        self._snapshot = Snapshot(job.temporary)
        self._strays = StrayFileWatcher(job.temporary) if find_strays else None
        self._write_nothing: set[str] = set()  # commands that wrote no file, so need no rescan

    def run(self, command: MeasuredCommand, env: Mapping[str, str] | None = None) -> CommandResult:
        env = {**self._env, **(env or {})}
        outcome = launch(command.argv, Path.cwd(), env, self._timeout, most_output=self.most_output)
        if command.name in self._write_nothing:
            return outcome
        changes = self._snapshot.changes()
        files = {self._shown(p): self._read(p) for p, time in changes.items() if time != FOLDER}
        if changes:
            self._snapshot.restore(changes)
        if self._strays:
            strays = (path for path in self._strays.written() if path not in self._snapshot.times)
            files.update({STRAY + path: "" for path in strays})
        elif not changes:
            self._write_nothing.add(command.name)
        return replace(outcome, files=files)

    def run_twice(self, commands: Iterable[MeasuredCommand]) -> dict[str, list[CommandResult]]:
        """Run each command twice, to show which parts of its output vary."""
        return {command.name: [self.run(command), self.run(command)] for command in commands}

    def _environment(self) -> dict[str, str]:
        return new_home(self._home)

    def _read(self, path: str) -> str:
        return file_head(path)

    def _shown(self, path: str) -> str:
        return path.replace(f"{self._home}/", "~/").replace(f"{Path.cwd()}/", "")


def profile(runner: CommandRunner, command: MeasuredCommand) -> list[str]:
    """Where a command's start-up time goes. This run is not timed."""
    preload = f"{os.environ.get('NODE_OPTIONS', '')} --require {PROFILER}"
    outcome = runner.run(command, {"PYTHONPROFILEIMPORTTIME": "1", "NODE_OPTIONS": preload})
    lines = NODE_PROFILE.findall(outcome.stderr)[:SHOWN] or _imports(outcome.stderr)
    return [f"Import profile of `{command.name}`:", *lines] if lines else []


def _imports(report: str) -> list[str]:
    """The slowest of the project's modules and their imports, from Python's import profile."""
    costs: list[tuple[int, str]] = []
    above: list[str] = []  # Python lists a module after those that it imports
    for own, total, indent, module in reversed(PYTHON_PROFILE.findall(report)):
        above[len(indent) // 2 :] = [_file_of(module)]
        importer = above[-2] if above[1:] else ""
        if above[-1]:
            costs.append((int(own), f"{above[-1]}: its own top-level code"))
        elif importer:
            costs.append((int(total), f"import {module}, in {importer}"))
        elif len(above) == 1 and module not in ("site", "encodings"):
            costs.append((int(total), f"import {module}"))
    slowest = sorted(costs, reverse=True)[:SHOWN]
    return [f"{micros / 1000:8.1f} ms  {text}" for micros, text in slowest]


def _file_of(module: str) -> str:
    stem = module.replace(".", "/")
    paths = (root + stem + end for root in ("", "src/", "lib/") for end in (".py", "/__init__.py"))
    return next((path for path in paths if Path(path).is_file()), "")
