"""The input of the script that times and profiles a workload."""

from __future__ import annotations

from dataclasses import dataclass

from ...commands.sandbox.job import CommandsJob

BYTECODE = ".tenet/bytecode"  # under the home, where each tree's build leaves it
PEAK_MB = "peak_mb"  # the one secondary metric that is not a benchmark's time


@dataclass(frozen=True)
class WorkloadJob(CommandsJob):
    """Its one command is the workload."""

    harness: str = ""  # the benchmark tool that the command runs, which then takes the times
