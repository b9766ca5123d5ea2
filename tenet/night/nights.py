"""Nights. Those of one repository take turns, oldest first."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..store.leases import is_held
from ..store.tables import NightRow
from .state import Night, NightRequest

LEASE = "a night"  # no agent can have this name


def add(session: Session, repository_id: int, order: NightRequest, queued: bool = True) -> int:
    row = NightRow(repository_id=repository_id, state=Night(order=order).model_dump(mode="json"))
    session.add(row)
    session.flush()
    if not queued:
        row.close()
    return row.id


def load(session: Session, night_id: int) -> Night:
    return Night.model_validate(session.get_one(NightRow, night_id).state)


def save(session: Session, night_id: int, night: Night) -> None:
    session.get_one(NightRow, night_id).state = night.model_dump(mode="json")


@contextmanager
def editing(session: Session, night_id: int) -> Iterator[Night]:
    """Read, change and save in one transaction, since the night's runs write to it too."""
    row = session.get_one(NightRow, night_id)
    yield (night := Night.model_validate(row.state))
    save(session, night_id, night)


def first_open(session: Session) -> dict[int, NightRow]:
    """The oldest unfinished night of each repository."""
    rows = session.scalars(select(NightRow).where(NightRow.is_open()))
    return {row.repository_id: row for row in sorted(rows, key=lambda row: -row.id)}


def due(session: Session, repository_id: int | None = None) -> list[int]:
    return [
        row.id
        for repository, row in first_open(session).items()
        if repository_id in (None, repository)
        and row.is_due()
        and not is_held(session, repository, LEASE)
    ]


def wake(session: Session, night_id: int) -> None:
    """Make it due now, as one of its runs has ended."""
    row = session.get_one(NightRow, night_id)
    if row.due_at is not None:
        row.due_at = time.time()
