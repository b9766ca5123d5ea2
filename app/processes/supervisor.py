"""The loop that keeps the service's processes up, with its private Redis and its disk sweeper."""

import logging
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import psutil
from redis import RedisError
from sqlalchemy import select

from tenet.errors import TenetError
from tenet.service.context import current
from tenet.service.logs import LogFormatter
from tenet.service.queues import SOCKET, Queues, enqueue_periodic
from tenet.store.tables import RepositoryRow
from tenet.workspace.sandbox.limits import Limits
from tenet.workspace.sweep import sweep

from .children import STOP_SIGNALS, Pool, stop

TICK_SECONDS = 0.1
PERIODIC_SECONDS = 0.5  # how often the timers of the periodic jobs are looked at
DRAIN_SECONDS = 8  # Docker kills after ten
REDIS_OPTIONS = {
    "port": "0",
    "unixsocket": SOCKET,  # relative to `dir`, since a socket's path is limited to 107 bytes
    "unixsocketperm": "600",
    "appendonly": "yes",
    "auto-aof-rewrite-min-size": "8mb",
    "save": "",
    "logfile": "redis.log",
    "loglevel": "warning",
}
SWEEP_SECONDS = 900
CHECK_SECONDS = 10

log = logging.getLogger(__name__)


def supervise(
    pools: Sequence[Pool], redis: Pool | None = None, queues: Queues | None = None
) -> None:
    """Runs until a signal asks it to stop. Redis is the first to start and the last to go.

    With `queues`, it also starts the periodic jobs.
    """
    stopping: list[int] = []
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda received, _: stopping.append(received))
    all_pools = [redis, *pools] if redis else pools
    steps: list[Callable[[], None]] = [
        *(pool.maintain for pool in all_pools),
        StoppedProcessResumer(pools),
    ]
    if queues:
        due = Interval(PERIODIC_SECONDS)
        steps.append(lambda: enqueue_periodic(queues) if due() else None)
    try:
        while not stopping:
            for step in steps:
                with suppress(RedisError):  # Redis is starting or restarting
                    step()
            time.sleep(TICK_SECONDS)
    finally:
        stop((process for pool in pools for process in pool.processes), DRAIN_SECONDS)
        stop(redis.processes if redis else (), 1)


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(as_json=not sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("tenet").setLevel(level)
    logging.captureWarnings(True)


def redis_pool(folder: Path) -> Pool:
    """A private Redis, on a unix socket in `folder` and on no port."""
    program = shutil.which("redis-server")
    if program is None:
        raise TenetError("redis-server is missing. Install it: sudo apt-get install redis-server")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    options = [word for name, value in REDIS_OPTIONS.items() for word in (f"--{name}", value)]
    arguments = [program, "--dir", str(folder), *options]
    return Pool(f"Redis (see {folder / 'redis.log'})", partial(os.execv, program, arguments))


@dataclass
class Interval:
    """Returns True on the first call, and then once per interval, unless a process is running."""

    seconds: float
    _next: float = 0

    def __call__(self, running: int = 0) -> bool:
        if due := not running and time.monotonic() >= self._next:
            self._next = time.monotonic() + self.seconds
        return due


def sweeper_pool() -> Pool:
    """Each machine sweeps its own disk, since a queued job would reach only one of them."""
    return Pool("sweeper", _sweep, Interval(SWEEP_SECONDS))


def _sweep() -> None:
    with (service := current()).store.read() as session:
        dormant = set(session.scalars(select(RepositoryRow.key).where(RepositoryRow.dormant != "")))
    sweep(service.settings.home, Limits.load().cache_gb * 1e9, dormant)


@dataclass
class StoppedProcessResumer:
    """Resumes a child that is stopped at two checks in a row, since it still holds its locks.

    After SIGCONT a worker checks its lease, and stops if it has lost it.
    """

    pools: Sequence[Pool]
    _due: Interval = field(default_factory=lambda: Interval(CHECK_SECONDS))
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
                    log.warning(
                        "process %s was stopped by a signal, and is being resumed", process.pid
                    )
                    process.resume()

    def _watched(self) -> list[psutil.Process]:
        """Children and grandchildren only, because a run pauses its sandboxes on purpose."""
        found = []
        for child in (child for pool in self.pools for child in pool.processes):
            with suppress(psutil.Error):
                found += [process := psutil.Process(child.pid), *process.children()]
        return found
