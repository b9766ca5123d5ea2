"""Writes that wait to be sent to GitHub. A repository's go out in order, one sender at a time."""

import time
from collections.abc import Iterable
from typing import Any, Protocol

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from ..leases import is_held
from ..queued_work import MAX_WAITS
from ..tables import FAILED, Json, OutboxRow, TicketRow

LEASE = "/outbox"  # no agent can have this name
FAILURES_LISTED = 50
PARKED = "It waits until Tenet may write to the repository again."


class OutboxWrite(Protocol):
    @property
    def key(self) -> str: ...

    def model_dump(self, *, mode: Any) -> Json: ...


def find(session: Session, repository_id: int, key: str) -> OutboxRow | None:
    return session.scalar(select(OutboxRow).filter_by(repository_id=repository_id, key=key))


def pull_request_for(session: Session, repository_id: int, ticket: TicketRow) -> OutboxRow | None:
    """The write that opens or updates the pull request of this ticket's run."""
    if not ticket.reply_to:
        return None
    return find(session, repository_id, f"pull:{ticket.reply_to['name']}")


def put(session: Session, repository_id: int, writes: Iterable[OutboxWrite]) -> None:
    """A write replaces an unsent one with its key, and is dropped if it would change nothing."""
    for write in writes:
        payload, kind = write.model_dump(mode="json"), type(write).__name__
        if (row := find(session, repository_id, write.key)) is None:
            row = OutboxRow(repository_id=repository_id, key=write.key, kind=kind, payload=payload)
            session.add(row)
        elif row.payload != payload or row.problem:
            row.payload = payload
            if row.due_at is None:
                row.reopen()
                row.queued_at = time.time()


def first(session: Session, repository_id: int) -> OutboxRow | None:
    """The next write to send, unless it has to wait: those behind it then wait too."""
    row = oldest_unsent(session, repository_id)
    return row if row and row.is_due() else None


def oldest_unsent(session: Session, repository_id: int) -> OutboxRow | None:
    # Reactions go first: a person is waiting for one, and no other write depends on it.
    order = (OutboxRow.kind != "Reaction", OutboxRow.queued_at, OutboxRow.id)
    return session.scalar(_unsent(repository_id).order_by(*order).limit(1))


def due(session: Session, repository_id: int | None = None) -> list[int]:
    """The repositories with something to send and no living sender."""
    waiting = set(session.scalars(select(OutboxRow.repository_id).where(OutboxRow.is_open())))
    return [
        repository
        for repository in sorted(waiting)
        if repository_id in (None, repository)
        and first(session, repository)
        and not is_held(session, repository, LEASE)
    ]


def retry_given_up(session: Session, repository_id: int) -> None:
    """Reopen the writes that were given up during a long outage."""
    ended = select(OutboxRow).filter_by(repository_id=repository_id, due_at=None)
    for row in session.scalars(ended.where(OutboxRow.waits > MAX_WAITS)):
        row.reopen()


def resend_if_different(session: Session, repository_id: int, seen: OutboxWrite) -> None:
    """GitHub shows `seen`. If something else was written last, send that again."""
    row = find(session, repository_id, seen.key)
    if row and row.due_at is None and row.payload != seen.model_dump(mode="json"):
        row.reopen()


def park(session: Session, repository_id: int) -> None:
    """Set the unsent writes aside, while Tenet may not write to the repository."""
    for row in session.scalars(_unsent(repository_id)):
        row.close(PARKED)


def unpark(session: Session, repository_id: int) -> None:
    parked = select(OutboxRow).filter_by(repository_id=repository_id, problem=PARKED)
    for row in session.scalars(parked):
        row.reopen()


def sent_to(session: Session, repository_id: int, kind: str, remote_id: int) -> list[Json]:
    """What was written to one thing on GitHub, such as a pull request."""
    found = select(OutboxRow.payload).filter_by(
        repository_id=repository_id, kind=kind, remote_id=remote_id
    )
    return list(session.scalars(found.order_by(OutboxRow.id)))


def failed(session: Session, repository_id: int, since: float) -> list[OutboxRow]:
    """The newest writes that were refused or given up, of those queued after `since`."""
    ended = select(OutboxRow).filter_by(repository_id=repository_id, due_at=None)
    found = ended.where(FAILED, OutboxRow.problem != PARKED, OutboxRow.queued_at >= since)
    return list(session.scalars(found.order_by(OutboxRow.queued_at.desc()).limit(FAILURES_LISTED)))


def _unsent(repository_id: int) -> Select[OutboxRow]:
    return select(OutboxRow).filter_by(repository_id=repository_id).where(OutboxRow.is_open())
