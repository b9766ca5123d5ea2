"""A repository that Tenet may not work on rests: its work stops and its clones are deleted."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ...store.queue import errands, outbox, tickets
from ...store.queue.errands import Errand
from ...store.tables import NightRow, RepositoryRow, ScheduleRow
from ..runs import stopping

ARCHIVED = "The repository was archived. Once it is unarchived, ask again."
SUSPENDED = "The app was suspended. Once it is unsuspended, ask again."
REMOVED = "The app was removed from the repository. Once it is installed again, ask again."


def rest(session: Session, repository_id: int, why: str) -> None:
    session.get_one(RepositoryRow, repository_id).dormant = why
    for run_id in tickets.unfinished(session, repository_id):
        stopping.halt(session, run_id, why)
    nights = select(NightRow).filter_by(repository_id=repository_id).where(NightRow.due_at >= 0)
    for night in session.scalars(nights):
        night.close(why)
    session.execute(delete(ScheduleRow).filter_by(repository_id=repository_id))
    errands.add(session, repository_id, Errand.FORGET)


def revive(session: Session, row: RepositoryRow) -> None:
    """What could not be said meanwhile is said now."""
    if row.dormant:
        row.dormant = ""
        outbox.unpark(session, row.id)
        for kind in (Errand.UPDATE_PULLS, Errand.ONBOARD):
            if (errand := errands.find(session, row.id, kind)) and errand.problem:
                errands.add(session, row.id, kind)
