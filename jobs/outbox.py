"""The publish job: send a repository's outbox to GitHub, in order."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from tenet.errors import ConfigError
from tenet.github.app import Installed
from tenet.github.client import Refused, Repo, Unavailable
from tenet.github.writes import KINDS
from tenet.github.writes.base import Sent
from tenet.service import logs
from tenet.service.context import Service, current, installed
from tenet.service.redaction import Redactor
from tenet.stop import Stop
from tenet.store import leases
from tenet.store.queue import outbox
from tenet.store.tables import OutboxRow, RepositoryRow

BATCH = 25  # then other repositories have their turn
LANDING_SECONDS = 12  # GitHub may still be carrying out what a killed sender asked for
log = logging.getLogger(__name__)


def send(repository_id: int) -> None:
    service, stop = current(), Stop()
    with service.store.read() as session:
        repository = session.get_one(RepositoryRow, repository_id)
    on_github, hidden = installed(repository), service.redactor(repository)
    assert on_github, "only a repository on GitHub has an outbox"
    logs.about(repository=repository.name)
    with (
        suppress(leases.Busy, leases.LeaseLost),
        stop.listening(),
        leases.hold(service.store, repository_id, outbox.LEASE, stop) as lease,
    ):
        repo = cache(partial(_gated, service, on_github, lease))
        for _ in range(BATCH):
            if (row := _begin(lease)) is None:
                break
            _send(lease, row, repo, hidden)
    service.wake(repository_id)


def _gated(service: Service, where: Installed, lease: leases.Lease) -> Repo:
    """A sender that was paused after looking must not post what its successor has posted."""
    repo = service.app().repo(where)
    repo.api.before_write = lease.renew
    return repo


def _begin(lease: leases.Lease) -> OutboxRow | None:
    with lease.write() as session:
        if session.get_one(RepositoryRow, lease.repository_id).dormant:
            outbox.park(session, lease.repository_id)
        while row := outbox.first(session, lease.repository_id):
            if row.begin_attempt(LANDING_SECONDS):
                break
            log.error("%s is given up. %s", row.key, row.problem)
            row.close(row.problem or "It failed every time.")
        return row


def _send(lease: leases.Lease, row: OutboxRow, repo: Callable[[], Repo], hidden: Redactor) -> None:
    write = KINDS[row.kind].model_validate(hidden.payload(row.payload))
    try:
        _record(lease, row, write.send(repo(), row.remote_id))
    except (Unavailable, ConfigError) as trouble:
        log.warning("%s waits: %s", row.key, trouble)
        with lease.write() as session:
            waiting = session.get_one(OutboxRow, row.id)
            waiting.postpone(str(trouble), getattr(trouble, "retry_after", 0))
    except Refused as refusal:
        log.warning("%s is dropped: %s", row.key, refusal)
        _record(lease, row, Sent(row.remote_id, row.url, write.instead(refusal)), str(refusal))


def _record(lease: leases.Lease, taken: OutboxRow, sent: Sent, problem: str = "") -> None:
    with lease.write() as session:
        row = session.get_one(OutboxRow, taken.id, with_for_update=True)
        row.remote_id, row.url = sent.remote_id, sent.url
        if row.payload == taken.payload:
            row.close(problem)
        else:
            row.reopen()  # it was edited while on its way
        outbox.put(session, lease.repository_id, sent.then)
