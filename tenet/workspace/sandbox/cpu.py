"""Sharing the CPUs between runs: each command gets a core, and a timing eval runs alone."""

import fcntl
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, cycle
from pathlib import Path

import psutil

from ..files import locked

POLL_SECONDS = 0.005
POLLS_PER_CHECK = 200


@contextmanager
def reserve_core() -> Iterator[None]:
    """Wait for a free core. Runs mostly wait for the model, so they outnumber the cores."""
    cores = max(2, len(os.sched_getaffinity(0)))
    with ExitStack() as held:
        for number in cycle(range(cores)):
            if _try(held, _lock(f"core-{number}"), fcntl.LOCK_EX):
                break
            if number == cores - 1:
                time.sleep(POLL_SECONDS)
        yield


@contextmanager
def reserve_machine(alone: bool = False) -> Iterator[None]:
    """Take the machine's lock: exclusively for a timing eval (`alone`), otherwise shared."""
    with ExitStack() as held:
        # A waiter holds the turnstile, so that new shared holders can't starve a timing eval.
        with ExitStack() as turnstile:
            _wait(turnstile, _lock("turnstile"), fcntl.LOCK_EX)
            if not _wait(held, _lock("machine"), fcntl.LOCK_EX if alone else fcntl.LOCK_SH):
                held.enter_context(turnstile.pop_all())  # the holders are paused, so keep this
        yield


def wait_for_timing_eval() -> None:
    """Hold back a run's own work while another's timing eval is being measured."""
    with ExitStack() as held:
        if not _try(held, _lock("machine"), fcntl.LOCK_SH):
            held.enter_context(reserve_machine())


def _lock(name: str) -> Path:
    # Not under TENET_HOME: several installations can share one machine's CPUs.
    return Path(tempfile.gettempdir(), f"tenet-{name}.lock")


def _try(held: ExitStack, lock: Path, mode: int) -> bool:
    with suppress(BlockingIOError):
        held.enter_context(locked(lock, mode | fcntl.LOCK_NB))
        return True
    return False


def _wait(held: ExitStack, lock: Path, mode: int) -> bool:
    """Wait for the lock. Returns False, without it, if every holder is a stopped process."""
    polls = count()
    while not _try(held, lock, mode):
        if next(polls) % POLLS_PER_CHECK == 0 and _all_paused(lock):
            return False
        time.sleep(POLL_SECONDS)
    return True


def _all_paused(lock: Path) -> bool:
    holder = rf"(?m)^\d+: FLOCK +\w+ +\w+ +(\d+) \w+:\w+:{lock.stat().st_ino} "
    with suppress(psutil.Error):
        pids = re.findall(holder, Path("/proc/locks").read_text())
        return {psutil.Process(int(pid)).status() for pid in pids} == {psutil.STATUS_STOPPED}
    return False
