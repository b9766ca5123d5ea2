"""What one sandbox may use. bubblewrap itself sets no limit."""

import os
import re
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import psutil
from pydantic import BeforeValidator, Field
from pydantic_settings import NoDecode

from ...settings import Environment
from ..files import disk_usage
from .cgroups import cgroup_parents

MB = 1024 * 1024
TICK_SECONDS = 0.25
IDLE_SHARE = 50  # the pause between checks, as a multiple of their duration, to spare timing evals


def _half_the_memory() -> int:
    return min(8192, psutil.virtual_memory().total // 2 // MB)


def _words(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Limits(Environment):
    sandbox_memory_mb: int = Field(default_factory=_half_the_memory, ge=64)
    sandbox_processes: int = Field(default=2048, ge=16)  # threads count too
    sandbox_disk_mb: int = Field(default=10_240, ge=1)
    sandbox_allow: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_words)] = ()
    cache_gb: float = Field(default=50, ge=0)

    @property
    def rlimits(self) -> list[str]:
        """Resource limits, which cover the time between two checks of the watchdog."""
        size, count = 2 * self.sandbox_disk_mb * MB, 2 * self.sandbox_processes
        hard = psutil.Process().rlimit(psutil.RLIMIT_NPROC)[1]
        count = count if hard == psutil.RLIM_INFINITY else min(count, hard)
        return ["prlimit", "--core=0", f"--fsize={size}", f"--nproc={count}", "--"]


class Watchdog:
    """Checks a session against its limits. Where cgroups are available, they enforce them too."""

    def __init__(self, limits: Limits, folder: Path) -> None:
        self._limits, self._folder = limits, folder
        self._free = self._free_bytes()
        self._groups: list[Path] = []
        self.due = time.monotonic() + TICK_SECONDS

    def cgroups(self) -> list[str]:
        """Make new cgroups, and return the files through which a process joins them."""
        self.close()
        memory, count = self._limits.sandbox_memory_mb * MB, self._limits.sandbox_processes
        values = {"memory.max": memory, "memory.limit_in_bytes": memory, "pids.max": count}
        values |= {"memory.swap.max": 0, "memory.memsw.limit_in_bytes": memory}
        for parent in cgroup_parents():
            (group := parent / f"tenet-{os.getpid()}-{uuid.uuid4().hex[:8]}").mkdir()
            self._groups.append(group)
            for name in (name for name in values if (group / name).exists()):
                (group / name).write_text(str(values[name]))
        # Version 1 can move a lone thread, which saves the kernel a wait of many milliseconds.
        return [
            str(g / ("tasks" if (g / "tasks").exists() else "cgroup.procs")) for g in self._groups
        ]

    def check(self, members: list[psutil.Process]) -> str:
        began, limits = time.monotonic(), self._limits
        threads, memory = _usage(members, limits.sandbox_memory_mb * MB)
        found = ""
        if memory > limits.sandbox_memory_mb * MB or self._counted("oom_kill", "memory"):
            found = f"passed the memory limit of {limits.sandbox_memory_mb} MB"
        elif threads > limits.sandbox_processes or self._counted("max", "pids"):
            found = f"passed the limit of {limits.sandbox_processes} processes"
        elif self._over_disk():
            found = f"passed the disk limit of {limits.sandbox_disk_mb} MB"
        now = time.monotonic()
        self.due = now + min(2, max(TICK_SECONDS, IDLE_SHARE * (now - began)))
        return found

    def close(self) -> None:
        while self._groups:
            with suppress(OSError):
                self._groups.pop().rmdir()

    def _counted(self, event: str, controller: str) -> bool:
        names = (f"{controller}.events", f"{controller}.oom_control")
        files = (group / name for group in self._groups for name in names)
        return any(re.search(rf"(?m)^{event} [1-9]", f.read_text()) for f in files if f.exists())

    def _over_disk(self) -> bool:
        # `du` is slow, so it runs only once the disk's free space has fallen by half the limit.
        most = self._limits.sandbox_disk_mb * MB
        self._free = max(self._free, free := self._free_bytes())
        return self._free - free > most / 2 and disk_usage(self._folder) > most

    def _free_bytes(self) -> int:
        return int(psutil.disk_usage(str(self._folder)).free)


def _usage(members: list[psutil.Process], most: int) -> tuple[int, int]:
    threads = memory = 0
    for member in members:
        with suppress(psutil.Error):
            threads, memory = threads + member.num_threads(), memory + member.memory_info().rss
    if memory > most:  # RSS counts shared pages twice, so confirm with the slower PSS
        memory = 0
        for member in members:
            with suppress(psutil.Error):
                memory += member.memory_full_info().pss
    return threads, memory
