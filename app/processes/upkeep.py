"""What each worker machine does for itself, since a queued job would reach only one of them."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import psutil
from sqlalchemy import select

from tenet.service.context import current
from tenet.store.tables import RepositoryRow
from tenet.workspace.sandbox.limits import Limits
from tenet.workspace.sweep import sweep

from .children import Pool

SWEEP_SECONDS = 900
CHECK_SECONDS = 10
log = logging.getLogger(__name__)


@dataclass
class Every:
    """True at once, and then again after each interval."""

    seconds: float
    _next: float = 0

    def __call__(self, running: int = 0) -> bool:
        if due := not running and time.monotonic() >= self._next:
            self._next = time.monotonic() + self.seconds
        return due


def sweeper_pool() -> Pool:
    return Pool("sweeper", _sweep, Every(SWEEP_SECONDS))


def _sweep() -> None:
    with (service := current()).store.read() as session:
        dormant = set(session.scalars(select(RepositoryRow.key).where(RepositoryRow.dormant != "")))
    sweep(service.settings.home, Limits.load().cache_gb * 1e9, dormant)


@dataclass
class Waker:
    """Resumes a child that is stopped at two checks in a row, since it still holds its locks.

    After SIGCONT a worker checks its lease, and stops if it has lost it.
    """

    pools: Sequence[Pool]
    _due: Every = field(default_factory=lambda: Every(CHECK_SECONDS))
    _paused: set[psutil.Process] = field(default_factory=set)

    def __call__(self) -> None:
        if not self._due():
            return
        before, self._paused = self._paused, set()
        for process in self._watched():
            with suppress(psutil.Error):
                if process.status() == psutil.STATUS_STOPPED:
                    self._paused.add(process)
                if process in before & self._paused:
                    log.warning("process %s was paused, and is woken", process.pid)
                    process.resume()

    def _watched(self) -> list[psutil.Process]:
        """Children and grandchildren only, because a run pauses its sandboxes on purpose."""
        found = []
        for child in (child for pool in self.pools for child in pool.processes):
            with suppress(psutil.Error):
                found += [process := psutil.Process(child.pid), *process.children()]
        return found
