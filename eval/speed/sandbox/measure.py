"""Times a workload, and observes what it does."""

from __future__ import annotations

import sys
from pathlib import Path

from ...commands.sandbox.job import CommandResult, MeasuredCommand
from ...sandbox.script import Score
from .job import PEAK_MB, WorkloadJob
from .runner import WorkloadRunner, require_success

REPEAT_MS = 300  # a shorter workload is repeated, since a new sandbox costs more than it does
SLOWLY = (sys.executable, "-IS", str(Path(__file__).with_name("slowly.py")))
UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))


def measure(job: WorkloadJob) -> Score:
    runner, command, runs = WorkloadRunner(job), job.commands[0], []
    while sum(ms for ms, _ in runs) < REPEAT_MS:
        outcome = require_success(command, runner.run(command))
        runs.append((outcome.ms, outcome.peak_mb))
    ms, peak_mb = min(runs)
    return _score(ms / 1000, peak_mb, {})


def observe(job: WorkloadJob) -> dict[str, list[CommandResult]]:
    return WorkloadRunner(job, find_strays=True).run_twice(job.commands)


def observe_slowly(job: WorkloadJob) -> dict[str, list[CommandResult]]:
    runner, command = WorkloadRunner(job, find_strays=True), job.commands[0]
    slow = runner.run(MeasuredCommand(command.name, [*SLOWLY, *command.argv]))
    return {command.name: [runner.run(command), *([slow] if slow.status == 0 else [])]}


def natural_unit(seconds: float) -> tuple[str, float]:
    """The largest unit that the time fills, and its length in seconds."""
    return next((unit for unit in UNITS if seconds >= unit[1]), UNITS[-1])


def _score(seconds: float, peak_mb: float, benchmarks: dict[str, float]) -> Score:
    unit, length = natural_unit(seconds)
    return Score(seconds / length, {"unit": unit, PEAK_MB: round(peak_mb, 1), **benchmarks}, [])
