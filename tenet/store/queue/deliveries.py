"""Webhook deliveries, and the events already seen in them, so that none is acted on twice."""

import time

from sqlalchemy import delete, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from ..database import Store
from ..tables import DeliveryRow, SeenEventRow, StateRow

REMEMBER_SECONDS = 7 * 86_400  # GitHub can send one again for three days
SLACK = 60  # seconds between two clocks, or two reports of one event
WATCHED = "events/watched"


def add(store: Store, guid: str, event: str, body: bytes) -> int | None:
    """Store a delivery durably and return its id, or None if it is a repeat."""
    insert = sqlite.insert if store.engine.name == "sqlite" else postgresql.insert
    statement = insert(DeliveryRow).values(guid=guid, event=event, body=body)
    with store.write(out_of_turn=True) as session:
        return session.scalar(statement.on_conflict_do_nothing().returning(DeliveryRow.id))


def due(session: Session) -> list[int]:
    return sorted(session.scalars(select(DeliveryRow.id).where(DeliveryRow.due_at <= time.time())))


def forget_old(session: Session) -> None:
    old = DeliveryRow.created_at < time.time() - REMEMBER_SECONDS
    session.execute(delete(DeliveryRow).where(old, DeliveryRow.due_at.is_(None)))


def begin_watching(session: Session, repository_id: int) -> None:
    """Events from before Tenet knew the repository start no work."""
    StateRow.put(session, repository_id, WATCHED, {"began": time.time(), "until": time.time()})


def is_new_event(session: Session, repository_id: int, event: str, at: float) -> bool:
    """Whether it happened after the last one of its name that was seen."""
    seen = session.get(SeenEventRow, (repository_id, event))
    return seen is None or seen.at < at - SLACK


def claim_event(
    session: Session, repository_id: int, event: str, at: float, reconciled: bool
) -> bool:
    """Record an event, and return whether to act on it. `reconciled` means no webhook came."""
    row = SeenEventRow(repository_id=repository_id, name=event, at=at, reconciled=reconciled)
    if reconciled:
        if new := is_new_event(session, repository_id, event, at):
            session.merge(row)
        return new
    seen = session.get(SeenEventRow, (repository_id, event))
    # Two webhooks are always two events, so this is a repeat only of one the reconciler found.
    handled = seen is not None and seen.reconciled and at <= seen.at + SLACK
    row.at = time.time()
    session.merge(row)
    return not handled
