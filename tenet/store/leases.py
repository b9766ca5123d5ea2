"""One run at a time holds a repository's agent. Each write checks the lease's epoch."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from ..errors import TenetError
from ..stop import Interruption, Stop
from .database import Store
from .tables import LeaseRow

LEASE_SECONDS = 45
log = logging.getLogger(__name__)


class Busy(TenetError):
    """Another run holds the agent."""


class LeaseLost(Interruption):
    """Another worker has taken the lease, so this process must stop writing."""


@dataclass(frozen=True)
class Lease:
    store: Store
    repository_id: int
    agent: str
    epoch: int

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self.store.write() as session:
            row = session.get_one(LeaseRow, (self.repository_id, self.agent))
            if row.epoch != self.epoch:
                raise LeaseLost
            yield session

    def renew(self) -> None:
        """Call it before a write outside SQL. Raises LeaseLost if another worker has taken over."""
        self.expire_at(time.time() + LEASE_SECONDS)

    def expire_at(self, moment: float) -> None:
        with self.write() as session:
            session.get_one(LeaseRow, (self.repository_id, self.agent)).expires_at = moment


def is_live(row: LeaseRow) -> bool:
    """On the holder's own machine, a dead process frees the lease before it expires."""
    machine, _, pid = row.holder.rpartition(":")
    return row.expires_at > time.time() and (machine != _machine() or psutil.pid_exists(int(pid)))


def is_held(session: Session, repository_id: int, agent: str) -> bool:
    row = session.get(LeaseRow, (repository_id, agent.lower()))
    return row is not None and is_live(row)


def acquire(store: Store, repository_id: int, agent: str) -> Lease:
    with store.write() as session:
        row = session.get(LeaseRow, (repository_id, agent.lower()))
        if row is None:
            session.add(row := LeaseRow(repository_id=repository_id, agent=agent.lower(), epoch=0))
        elif is_live(row):
            raise Busy(f"{agent} is already running on this repository. Wait for that run to end.")
        row.epoch += 1
        row.holder = f"{_machine()}:{os.getpid()}"
        row.expires_at = time.time() + LEASE_SECONDS
        return Lease(store, repository_id, row.agent, row.epoch)


@contextmanager
def hold(store: Store, repository_id: int, agent: str, stop: Stop) -> Iterator[Lease]:
    lease, done = acquire(store, repository_id, agent), threading.Event()
    renewer = threading.Thread(target=_renew, args=(lease, done, stop), daemon=True)
    renewer.start()
    try:
        yield lease
    finally:
        done.set()
        renewer.join()
        with suppress(LeaseLost):
            lease.expire_at(0)


def _renew(lease: Lease, done: threading.Event, stop: Stop) -> None:
    while not done.wait(LEASE_SECONDS / 5):
        try:
            lease.renew()
        except DBAPIError as error:
            log.warning("could not renew the lease on %s: %s", lease.agent, error.orig)
        except LeaseLost as lost:
            stop.request(lost)
            return


@cache
def _machine() -> str:
    # Machines can share a host name. A process id means something in one namespace of one boot.
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{socket.gethostname()}/{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
