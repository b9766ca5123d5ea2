"""One attempt at a row of queued work: count it, do it, then close it or make it wait."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import ClassVar, Generic, TypeVar

from sqlalchemy.orm import Session

from tenet.errors import TenetError
from tenet.github.client import Unavailable
from tenet.service import logs
from tenet.service.repos.served import ServedRepo
from tenet.stop import Stop
from tenet.store import leases
from tenet.store.leases import Lease
from tenet.store.queued_work import QueuedWork

Row = TypeVar("Row", bound=QueuedWork)
Transaction = Callable[[], AbstractContextManager[Session]]
log = logging.getLogger(__name__)


class GaveUp(TenetError):
    """The work crashed too often, or an outage lasted too long."""

    def __init__(self, last_problem: str) -> None:
        cause = last_problem or "its worker died each time; the service's log may say why"
        super().__init__(f"Tenet gave up after several attempts: {cause}")


class Attempt(ABC, Generic[Row]):
    """Any error that is not in `outages` or `failures` is a crash, and the row is tried again."""

    table: type[Row]
    outages: ClassVar[tuple[type[BaseException], ...]] = (Unavailable,)  # cost no attempt
    failures: ClassVar[tuple[type[BaseException], ...]] = (TenetError,)  # end the work
    retry_seconds: ClassVar[float] = 0  # the least time before another worker may try
    row: Row  # as it was when the attempt began

    def make(self, transaction: Transaction, row_id: int) -> None:
        """Does nothing unless the row is due, so a job may be enqueued any number of times."""
        self._transaction, self._id = transaction, row_id
        with transaction() as session:
            if (row := session.get(self.table, row_id)) is None or not row.is_due():
                return
            self.row, worth_trying = row, row.begin_attempt(self.retry_seconds)
        failures: tuple[type[BaseException], ...] = (GaveUp, *self.failures)
        name = f"row {row_id} of {row.__tablename__}"
        try:
            if not worth_trying:
                raise GaveUp(row.problem)
            self.work()
        except self.outages as outage:
            log.warning("%s waits: %s", name, outage)
            with self.editing() as (_, row):
                if row.due_at is not None:
                    row.postpone(str(outage), getattr(outage, "retry_after", 0))
        except failures as failure:
            log.warning("%s failed: %s", name, failure)
            self.fail(failure)

    @abstractmethod
    def work(self) -> None:
        """Do the work, and close the row in the transaction that stores its effects."""

    def fail(self, failure: BaseException) -> None:
        with self.editing() as (_, row):
            self.close(row, str(failure))

    @contextmanager
    def editing(self) -> Iterator[tuple[Session, Row]]:
        """Load the row afresh, in a write transaction."""
        with self._transaction() as session:
            yield session, session.get_one(self.table, self._id)

    def close(self, row: Row, problem: str = "") -> None:
        """Close the row.

        If it was edited or requested again during this attempt, reopen it instead.
        """
        if row.version == self.row.version:
            row.close(problem)
        else:
            row.reopen()


def under_lease(served: ServedRepo, name: str, work: Callable[[Lease, Stop], None]) -> None:
    """Do the work unless another worker has it, then enqueue whatever it has made due."""
    logs.about(repository=served.row.name)
    stop = Stop()
    with (
        suppress(leases.Busy, leases.LeaseLost),
        stop.listening(),
        leases.hold(served.service.store, served.id, name, stop) as lease,
    ):
        work(lease, stop)
    served.service.wake(served.id)
