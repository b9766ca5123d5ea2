"""A repository's work, other than runs, that is too slow for the events queue."""

import time
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..leases import is_held
from ..tables import MaintenanceTaskRow


class MaintenanceKind(StrEnum):
    ONBOARD = "onboard"
    UPDATE_PULLS = "tend"
    FORGET = "forget"


def find(session: Session, repository_id: int, kind: MaintenanceKind) -> MaintenanceTaskRow | None:
    return session.scalar(
        select(MaintenanceTaskRow).filter_by(repository_id=repository_id, kind=kind)
    )


def add(session: Session, repository_id: int, kind: MaintenanceKind) -> None:
    """Queue the task unless it is queued already. If it is running, it will run once more."""
    row = find(session, repository_id, kind) or MaintenanceTaskRow(
        repository_id=repository_id, kind=kind
    )
    row.asked_at = time.time()
    if row.due_at is None:
        row.reopen()
    session.add(row)


def due(session: Session) -> list[MaintenanceTaskRow]:
    rows = session.scalars(
        select(MaintenanceTaskRow).where(MaintenanceTaskRow.due_at.between(0, time.time()))
    )
    return [row for row in rows.all() if not is_held(session, row.repository_id, row.lease)]
