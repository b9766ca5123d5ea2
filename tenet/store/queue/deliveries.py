"""Webhook deliveries, kept until they are handled and remembered until they can't be repeated."""

import time

from sqlalchemy import delete, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from ..database import Store
from ..tables import DeliveryRow

REMEMBER_SECONDS = 7 * 86_400  # GitHub can send one again for three days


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
