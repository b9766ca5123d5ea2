"""The outbox job: send a repository's outbox to GitHub, in order."""

from dataclasses import dataclass

from tenet.errors import ConfigError
from tenet.github.client import Refused, Unavailable
from tenet.github.writes import KINDS
from tenet.github.writes.base import Sent, Write
from tenet.service import dashboard
from tenet.service.context import current
from tenet.service.redaction import Redactor
from tenet.service.repos.served import ServedRepo
from tenet.stop import Stop
from tenet.store.leases import Lease
from tenet.store.queue import outbox
from tenet.store.tables import OutboxRow, RepositoryRow

from .attempt import Attempt, under_lease

BATCH = 25  # then other repositories have their turn


def send(repository_id: int) -> None:
    served = ServedRepo.load(current(), repository_id)
    redactor = served.service.redactor(served.row)

    def send_batch(lease: Lease, _: Stop) -> None:
        for _count in range(BATCH):
            if (row := _next_write(lease)) is None:
                return
            WriteAttempt(served, lease, redactor).make(lease.write, row.id)

    under_lease(served, outbox.LEASE, send_batch)


def _next_write(lease: Lease) -> OutboxRow | None:
    with lease.write() as session:
        if session.get_one(RepositoryRow, lease.repository_id).dormant:
            outbox.park(session, lease.repository_id)
        return outbox.first(session, lease.repository_id)


@dataclass
class WriteAttempt(Attempt[OutboxRow]):
    table = OutboxRow
    outages = (Unavailable, ConfigError)  # the operator can fix a ConfigError
    failures = (Refused,)
    retry_seconds = 12  # GitHub may still be carrying out what a killed sender asked for
    served: ServedRepo
    lease: Lease
    redactor: Redactor

    def work(self) -> None:
        # Check the lease before each request, or a stalled worker could post a duplicate.
        self.served.repo.api.before_write = self.lease.renew
        self._record(self._write.send(self.served.repo, self.row.remote_id))

    def fail(self, failure: BaseException) -> None:
        instead = self._write.instead(failure) if isinstance(failure, Refused) else ()
        self._record(Sent(self.row.remote_id, self.row.url, instead), str(failure))

    @property
    def _write(self) -> Write:
        return KINDS[self.row.kind].model_validate(self.redactor.payload(self.row.payload))

    def _record(self, sent: Sent, problem: str = "") -> None:
        with self.editing() as (session, row):
            row.remote_id, row.url = sent.remote_id, sent.url
            self.close(row, problem)
            outbox.put(session, row.repository_id, sent.then)
            dashboard.update(session, row.repository_id)
