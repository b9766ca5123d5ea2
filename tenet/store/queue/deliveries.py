"""Webhook deliveries, kept until they are handled and remembered until they can't be repeated."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ..database import Store
from ..tables import DeliveryRow

REMEMBER_SECONDS = 7 * 86_400  # GitHub can send one again for three days


@dataclass(frozen=True)
class Delivery:
    guid: str
    event: str
    body: bytes


def add(store: Store, guid: str, event: str, body: bytes) -> int | None:
    return add_all(store, [Delivery(guid, event, body)])[0]


def add_all(store: Store, batch: Sequence[Delivery]) -> list[int | None]:
    """Their ids, or None for a repeat. All are durable on return, for one write to the disk."""
    statement = _insert_new(store.engine.dialect.name)
    with store.write(out_of_turn=True) as session:
        rows = session.connection().execute(statement, list(map(vars, batch)))
        new = {guid: id for guid, id in rows}  # noqa: C416
    return [new.pop(delivery.guid, None) for delivery in batch]


@cache
def _insert_new(dialect: str) -> Any:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert
    return insert(DeliveryRow).on_conflict_do_nothing().returning(DeliveryRow.guid, DeliveryRow.id)


def due(session: Session) -> list[int]:
    return sorted(session.scalars(select(DeliveryRow.id).where(DeliveryRow.due_at <= time.time())))


def forget_old(session: Session) -> None:
    old = DeliveryRow.created_at < time.time() - REMEMBER_SECONDS
    session.execute(delete(DeliveryRow).where(old, DeliveryRow.due_at.is_(None)))
