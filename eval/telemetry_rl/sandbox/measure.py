"""Replays the logged commands."""

from __future__ import annotations

import time

from ...commands.sandbox.job import CommandResult, CommandsJob, MeasuredCommand
from ...commands.sandbox.results import succeeded
from ...commands.sandbox.runner import CommandRunner, profile
from ...sandbox.script import Score

LATENCY = 0.2  # the share of a working command's health that depends on its speed
HALF_MS = 500  # the time at which half of that share is lost
SECONDS, MOST_RUNS = 1.0, 4


def measure(job: CommandsJob) -> Score:
    runner = CommandRunner(job)
    runs = _replay(runner, job)
    working = [it for it in job.commands if succeeded(runs[it.name][-1])]
    ms = {it.name: min(run.ms for run in runs[it.name]) for it in working}
    headroom = {it.name: it.weight * _loss(ms.get(it.name)) for it in job.commands}
    ranked = sorted(job.commands, key=lambda it: -headroom[it.name])
    lines = [
        "Possible gain, by command:",
        *(_line(it, headroom[it.name], ms.get(it.name)) for it in ranked),
    ]
    if ranked[0] in working:
        lines += profile(runner, ranked[0])
    checks = [_check(it, runs[it.name][-1]) for it in ranked]
    fields = {"replay_success": round(sum(it.weight for it in working), 6), "checks": checks}
    return Score(1 - sum(headroom.values()), fields, [*lines, job.note])


def observe(job: CommandsJob) -> dict[str, list[CommandResult]]:
    return CommandRunner(job).run_twice(job.commands)


def _replay(runner: CommandRunner, job: CommandsJob) -> dict[str, list[CommandResult]]:
    """Run each command. Repeat those that work, since the first run also compiles bytecode."""
    deadline = time.monotonic() + SECONDS
    runs = {command.name: [runner.run(command)] for command in job.commands}
    for done in range(1, MOST_RUNS):
        if done > 1 and time.monotonic() >= deadline:
            break
        for command in job.commands:
            if succeeded(runs[command.name][-1]):
                runs[command.name].append(runner.run(command))
    return runs


def _loss(ms: float | None) -> float:
    return 1 if ms is None else LATENCY * ms / (ms + HALF_MS)


def _line(command: MeasuredCommand, headroom: float, ms: float | None) -> str:
    state = "FAILS" if ms is None else f"{ms:.0f} ms"
    return f"  {headroom:.4f}  {command.name[:150]}: {state} ({command.note})"


def _check(command: MeasuredCommand, outcome: CommandResult) -> dict[str, object]:
    passed = succeeded(outcome)
    return {"name": command.name, "pass": passed, "detail": "" if passed else outcome.ending}
