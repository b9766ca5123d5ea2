"""Times a workload, observes what it does, and profiles it."""

from __future__ import annotations

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean

from ...commands.sandbox.job import CommandResult
from ...sandbox.script import Failure, Score
from .job import IN_SECONDS, PEAK_MB, WorkloadJob
from .profilers import as_text, profiled, unavailable
from .runner import BenchmarkRunner, WorkloadRunner, require_success

REPEAT_MS = 300  # a shorter workload is repeated, since a new sandbox costs more than it does
PROFILE_SECONDS, MOST_PROFILES = 2, 10
MOST_BENCHMARKS, LONGEST_NAME = 190, 50  # what fits into a reading's secondary metrics
SLOWLY = (sys.executable, "-IS", str(Path(__file__).with_name("slowly.py")))
UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))


def measure(job: WorkloadJob) -> Score:
    return _measure_benchmarks(job) if job.harness else _measure_command(job)


def observe(job: WorkloadJob) -> dict[str, list[CommandResult]]:
    return WorkloadRunner(job, find_strays=True).run_twice(job.commands)


def observe_slowly(job: WorkloadJob) -> dict[str, list[CommandResult]]:
    runner = WorkloadRunner(job, find_strays=True)
    slow, usual = runner.run_workload(job, SLOWLY), runner.run_workload(job)
    return {job.commands[0].name: [usual, *([slow] if slow.status == 0 else [])]}


def profile(job: WorkloadJob) -> list[str]:
    return _reports(job, job.profiler)


def profile_with_callgrind(job: WorkloadJob) -> list[str]:
    return _reports(job, "callgrind")


def natural_unit(seconds: float) -> tuple[str, float]:
    """The largest unit that the time fills, and its length in seconds."""
    return next((unit for unit in UNITS if seconds >= unit[1]), UNITS[-1])


def _reports(job: WorkloadJob, profiler: str) -> list[str]:
    """The profiler's reports. A short workload is run several times, for enough samples."""
    if why := unavailable(profiler):
        raise Failure(why)
    runner = BenchmarkRunner(job) if job.harness else WorkloadRunner(job)
    deadline, reports = time.monotonic() + PROFILE_SECONDS, []
    for _ in range(MOST_PROFILES):
        # The runner would remove the reports from a temporary folder.
        folder = Path(tempfile.mkdtemp(dir=Path.home()))
        outcome = runner.run_workload(job, *profiled(profiler, folder, job.commands[0].name))
        reports += [as_text(profiler, file) for file in folder.glob("*profile")]
        if time.monotonic() > deadline:
            break
    if not any(reports):
        last = outcome.stderr.strip().rpartition("\n")[2]
        raise Failure(f"{profiler} wrote no profile. {last}")
    return reports


def _measure_command(job: WorkloadJob) -> Score:
    runner = WorkloadRunner(job)
    runs: list[tuple[float, float]] = []
    while sum(ms for ms, _ in runs) < REPEAT_MS:
        outcome = require_success(job, runner.run_workload(job))
        runs.append((outcome.undisturbed_ms, outcome.peak_mb))
    ms, peak_mb = min(runs)
    return Score(ms, {"unit": "ms", PEAK_MB: round(peak_mb, 1)}, [])


def _measure_benchmarks(job: WorkloadJob) -> Score:
    runner, command = BenchmarkRunner(job), job.commands[0].name
    outcome = require_success(job, runner.run_workload(job))
    if not (times := dict(_with_keys(runner.times(outcome)))):
        raise Failure(f"{outcome.text[-3000:]}\n`{command}` gave no result of {job.harness}")
    if len(times) > MOST_BENCHMARKS:
        raise Failure(
            f"`{command}` runs {len(times)} benchmarks, and the limit is {MOST_BENCHMARKS}. "
            "Select the ones that matter most in [eval] command"
        )
    unit, length = natural_unit(mean := geometric_mean(times.values()))
    return Score(mean / length, {"unit": unit, PEAK_MB: round(outcome.peak_mb, 1), **times}, [])


def _with_keys(times: Iterable[tuple[str, float]]) -> Iterator[tuple[str, float]]:
    """Names that are short, distinct, and unlike those of the score's other fields."""
    seen: Counter[str] = Counter()
    for name, seconds in times:
        short = name if len(name) <= LONGEST_NAME else f"{name[:19]}…{name[20 - LONGEST_NAME :]}"
        seen[short] += 1
        number = f" {seen[short]}" if seen[short] > 1 else ""
        yield short + number + IN_SECONDS, float(f"{seconds:.5g}")
