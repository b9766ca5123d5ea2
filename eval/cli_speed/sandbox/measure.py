"""Times each command, then profiles the slowest."""

from __future__ import annotations

import time
from statistics import mean, median, quantiles

from ...commands.sandbox.job import CommandResult, CommandsJob, MeasuredCommand
from ...commands.sandbox.results import crashed
from ...commands.sandbox.runner import CommandRunner, profile
from ...sandbox.script import Failure, Score

SECONDS, FEWEST_RUNS, MOST_RUNS = 0.8, 3, 15


def measure(job: CommandsJob) -> Score:
    runner = CommandRunner(job)
    times = _times(runner, job)
    p90 = {name: _p90(samples) for name, samples in times.items()}
    slowest = max(job.commands, key=lambda command: p90[command.name])
    lines = [f"{p90[name]:8.1f} ms  {name} ({len(times[name])} runs)" for name in times]
    fields = {"p50_ms": round(mean(map(median, times.values())), 3)}
    return Score(mean(p90.values()), fields, [*lines, *profile(runner, slowest)])


def observe(job: CommandsJob) -> dict[str, list[CommandResult]]:
    return CommandRunner(job, find_strays=True).run_twice([*job.commands, *job.probes])


def _times(runner: CommandRunner, job: CommandsJob) -> dict[str, list[float]]:
    for command in job.commands:
        _timed(runner, command)  # writes the bytecode
    times: dict[str, list[float]] = {command.name: [] for command in job.commands}
    deadline = time.monotonic() + SECONDS
    for done in range(job.runs or MOST_RUNS):
        if not job.runs and done >= FEWEST_RUNS and time.monotonic() > deadline:
            break
        for command in job.commands:
            times[command.name].append(_timed(runner, command))
    return times


def _timed(runner: CommandRunner, command: MeasuredCommand) -> float:
    outcome = runner.run(command)
    # A command that ends in a usage error is timed. One that crashes is not.
    if crashed(outcome) or ("No module named" in outcome.stderr and outcome.status):
        how = "timed out" if outcome.status is None else f"exit status {outcome.status}"
        raise Failure(f"{outcome.text[-3000:]}\n`{command.name}` does not run ({how})")
    return outcome.ms


def _p90(samples: list[float]) -> float:
    return quantiles(samples, n=10, method="inclusive")[-1] if len(samples) > 1 else samples[0]
