"""Sharing the CPUs between runs. Commands queue in order, and a timing eval shares no core.

The queue is a folder with a file for each command that runs or waits. Its owner keeps the file
locked, so the kernel frees the place of a process that dies.
"""

import fcntl
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil

from ...parallel import raise_if_abandoned, side_by_side

POLL_SECONDS = 0.02
SHOW_AFTER_SECONDS = 1.5
FEWEST_TO_SPLIT = 4  # with fewer cores, a timing eval takes them all
KEEP_CLEAR_SECONDS = 60  # a timing eval runs many times, so its cores stay clear in between
WAITING = "Waiting for "
TICKET = re.compile(r"(\d+)-(\d+)-(timing|core|light)-([0-9a-f]+)")

T = TypeVar("T")


class Need(StrEnum):
    TIMING = "timing"  # cores that nothing else uses
    CORE = "core"  # no more of these run at once than there are cores
    LIGHT = "light"  # a coder, which mostly waits for its model


@dataclass(frozen=True, order=True)
class Ticket:
    arrival: int
    pid: int
    need: Need
    cores: int  # a bit for each

    @property
    def name(self) -> str:
        return f"{self.arrival}-{self.pid}-{self.need}-{self.cores:x}"

    def waits_for(self, queue: list["Ticket"]) -> str:
        """What keeps this command from starting. Empty if it may start."""
        ahead = [other.need for other in queue if other < self and other.cores & self.cores]
        if Need.TIMING in ahead:
            cause = "another run's timing eval"
        elif ahead and self.need is Need.TIMING:
            cause = "other runs' commands to end, since a timing eval shares no core"
        elif self.need is Need.CORE and ahead.count(Need.CORE) >= max(2, self.cores.bit_count()):
            cause = "a free core"
        else:
            return ""
        return f"{WAITING}{cause} ({len(ahead)} ahead)"


class Waits(threading.local):
    """How long this thread has waited for the CPUs or a batch, and where it shows its waits."""

    seconds = 0.0
    activity = ""
    show: Callable[[str], None] | None = None


waits = Waits()


def working_time() -> float:
    """A monotonic clock that stands still while this thread waits for the CPUs or a batch."""
    return time.monotonic() - waits.seconds


@contextmanager
def showing_waits(show: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Show this thread's waits. Yields `show` for its other progress, which returns after each."""

    def progress(text: str) -> None:
        waits.activity = text
        show(text)

    before, waits.show = waits.show, show
    try:
        yield progress
    finally:
        waits.show = before


def sharing_cpus(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """`side_by_side`. The tasks' waits are shown, and the shortest counts as this thread's."""
    show, waited = waits.show, list[float]()

    def run(task: Callable[[], T]) -> T:
        waits.show, before = show, waits.seconds
        try:
            return task()
        finally:
            waited.append(waits.seconds - before)

    try:
        return side_by_side([partial(run, task) for task in tasks])
    finally:
        waits.seconds += min(waited, default=0)


@contextmanager
def reserve(need: Need) -> Iterator[set[int]]:
    """Wait for a turn. Yields the cores that this thread, and what it starts, are then kept on."""
    allowed = os.sched_getaffinity(0)
    cores = _cores_for(need, allowed)
    with _ticket(need, cores) as ticket:
        _wait(ticket)
        os.sched_setaffinity(0, cores)
        try:
            yield cores
        finally:
            os.sched_setaffinity(0, allowed)
            if need is Need.TIMING:
                _mark_timing()


def wait_for_timing_eval() -> None:
    """Hold back a run's own work while another's timing eval has all the cores."""
    own = _mask(os.sched_getaffinity(0))
    if any(first.need is Need.TIMING and own & first.cores == own for first in _queue()[:1]):
        with reserve(Need.LIGHT):
            pass


def _cores_for(need: Need, allowed: set[int]) -> set[int]:
    if len(allowed) < FEWEST_TO_SPLIT:
        return allowed
    # An even number, in the order of the physical cores, so that hyperthreads stay together.
    for_timing = set(sorted(allowed, key=_physical_core)[-(len(allowed) // 4 * 2) :])
    if need is Need.TIMING:
        return for_timing
    in_use = _timed_lately() or any(ticket.need is Need.TIMING for ticket in _queue())
    return allowed - for_timing if in_use else allowed


def _physical_core(core: int) -> tuple[int, int]:
    siblings = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
    with suppress(OSError, ValueError):
        return int(re.split("[,-]", siblings.read_text())[0]), core
    return core, core


def _mark_timing() -> None:
    (_folder() / f"timed-{os.getuid()}").touch()


def _timed_lately() -> bool:
    marks = _folder().glob("timed-*")
    return any(time.time() - mark.stat().st_mtime < KEEP_CLEAR_SECONDS for mark in marks)


def _mask(cores: set[int]) -> int:
    return sum(1 << core for core in cores)


def _folder() -> Path:
    # Not under TENET_HOME: several installations can share one machine's CPUs.
    folder = Path(tempfile.gettempdir(), "tenet-cpu-queue")
    with suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o1777)
    return folder


@contextmanager
def _ticket(need: Need, cores: set[int]) -> Iterator[Ticket]:
    descriptor, unnamed = tempfile.mkstemp(prefix="new-", dir=_folder())
    path = Path(unnamed)
    try:
        os.fchmod(descriptor, 0o644)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        # A later ticket that is there already may have started without seeing this one.
        while True:
            arrival = max([time.time_ns(), *(other.arrival + 1 for other in _queue())])
            ticket = Ticket(arrival, os.getpid(), need, _mask(cores))
            path = path.rename(path.with_name(ticket.name))
            if max(_queue(), default=ticket) == ticket:
                break
        yield ticket
    finally:
        path.unlink(missing_ok=True)
        os.close(descriptor)


def _queue() -> list[Ticket]:
    """The commands that run or wait, in order. A paused process holds up no one."""
    folder, tickets = _folder(), []
    for found in filter(None, (TICKET.fullmatch(path.name) for path in folder.iterdir())):
        ticket = Ticket(int(found[1]), int(found[2]), Need(found[3]), int(found[4], 16))
        if _is_held(folder / ticket.name) and not _is_paused(ticket.pid):
            tickets.append(ticket)
    return sorted(tickets)


def _is_held(path: Path) -> bool:
    """Removes the ticket of a process that has died."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            path.unlink()
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _is_paused(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def _wait(ticket: Ticket) -> None:
    began, shown = time.monotonic(), ""
    try:
        while cause := ticket.waits_for(_queue()):
            raise_if_abandoned()
            if waits.show and cause != shown and time.monotonic() - began > SHOW_AFTER_SECONDS:
                waits.show(shown := cause)
            time.sleep(POLL_SECONDS)
    finally:
        waits.seconds += time.monotonic() - began
    if waits.show and shown:
        waits.show(waits.activity or "Going on after the wait")
