"""The input of the script that times and profiles a workload."""

from __future__ import annotations

from dataclasses import dataclass

from ...commands.sandbox.job import CommandsJob

# Folders in the home, where each tree's build leaves its results.
BYTECODE, CARGO_TARGET = ".tenet/bytecode", ".tenet/cargo-target"
# Profilers need line numbers, which don't change the machine code.
CARGO_DEBUG = {"CARGO_PROFILE_RELEASE_DEBUG": "1", "CARGO_PROFILE_RELEASE_STRIP": "none"}

# The secondary metrics: peak memory, and each benchmark's name with this ending.
PEAK_MB, IN_SECONDS = "peak_mb", " (s)"


@dataclass(frozen=True)
class WorkloadJob(CommandsJob):
    """Its one command is the workload."""

    harness: str = ""  # the benchmark tool that the command runs, which then takes the times
    profiler: str = ""
