"""The outbox job: send a repository's outbox to GitHub, in order."""

from dataclasses import dataclass

from tenet.errors import ConfigError
from tenet.github.client import Refused, Unavailable
from tenet.github.writes import KINDS
from tenet.github.writes.base import Sent, Write
from tenet.github.writes.permissions import needed_by
from tenet.service import dashboard, refusals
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
        write = self._write
        repo = self.served.repo_with(**needed_by(write))
        # Check the lease before each request, or a stalled worker could post a duplicate.
        repo.api.before_write = self.lease.renew
        self._record(write.send(repo, self.row.remote_id))

    def fail(self, failure: BaseException) -> None:
        instead = self._write.instead(failure) if isinstance(failure, Refused) else ()
        sent = Sent(self.row.remote_id, self.row.url, instead)
        self._record(sent, str(failure), refused=isinstance(failure, Refused))

    @property
    def _write(self) -> Write:
        return KINDS[self.row.kind].model_validate(self.redactor.payload(self.row.payload))

    def _record(self, sent: Sent, problem: str = "", refused: bool = False) -> None:
        with self.editing() as (session, row):
            row.remote_id, row.url = sent.remote_id, sent.url
            self.close(row, problem)
            is_untold = refused and row.problem and not sent.then
            then = refusals.notice(session, row) if is_untold else sent.then
            outbox.put(session, row.repository_id, then)
            dashboard.update(session, row.repository_id)
