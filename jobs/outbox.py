"""The publish job: send a repository's outbox to GitHub, in order."""

import logging

from tenet.errors import ConfigError
from tenet.github.client import Refused, Unavailable
from tenet.github.writes import KINDS
from tenet.github.writes.base import Sent
from tenet.service.context import current
from tenet.service.redaction import Redactor
from tenet.service.repos.served import ServedRepo
from tenet.stop import Stop
from tenet.store.leases import Lease
from tenet.store.queue import outbox
from tenet.store.tables import OutboxRow, RepositoryRow

from .leasing import under_lease

BATCH = 25  # then other repositories have their turn
LANDING_SECONDS = 12  # GitHub may still be carrying out what a killed sender asked for
log = logging.getLogger(__name__)


def send(repository_id: int) -> None:
    served = ServedRepo.load(current(), repository_id)
    redactor = served.service.redactor(served.row)

    def send_batch(lease: Lease, _: Stop) -> None:
        for _count in range(BATCH):
            if (row := _begin(lease)) is None:
                return
            _send(served, lease, row, redactor)

    under_lease(served, outbox.LEASE, send_batch)


def _begin(lease: Lease) -> OutboxRow | None:
    """Count an attempt at the next write that is due, and return it."""
    with lease.write() as session:
        if session.get_one(RepositoryRow, lease.repository_id).dormant:
            outbox.park(session, lease.repository_id)
        while row := outbox.first(session, lease.repository_id):
            if row.begin_attempt(LANDING_SECONDS):
                break
            log.error("%s is given up. %s", row.key, row.problem)
            row.close(row.problem or "It failed every time.")
        return row


def _send(served: ServedRepo, lease: Lease, row: OutboxRow, redactor: Redactor) -> None:
    write = KINDS[row.kind].model_validate(redactor.payload(row.payload))
    try:
        # A sender that was paused after looking must not post what its successor has posted.
        served.repo.api.before_write = lease.renew
        _record(lease, row, write.send(served.repo, row.remote_id))
    except (Unavailable, ConfigError) as trouble:
        log.warning("%s waits: %s", row.key, trouble)
        with lease.write() as session:
            waiting = session.get_one(OutboxRow, row.id)
            waiting.postpone(str(trouble), getattr(trouble, "retry_after", 0))
    except Refused as refusal:
        log.warning("%s is dropped: %s", row.key, refusal)
        _record(lease, row, Sent(row.remote_id, row.url, write.instead(refusal)), str(refusal))


def _record(lease: Lease, taken: OutboxRow, sent: Sent, problem: str = "") -> None:
    with lease.write() as session:
        row = session.get_one(OutboxRow, taken.id)
        row.remote_id, row.url = sent.remote_id, sent.url
        if row.payload == taken.payload:
            row.close(problem)
        else:
            row.reopen()  # it was edited while on its way
        outbox.put(session, lease.repository_id, sent.then)
