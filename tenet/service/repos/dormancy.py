"""A repository that Tenet may not work on is dormant: its work stops and its clones are deleted."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ...github.client import Unavailable
from ...store import leases
from ...store.queue import maintenance_tasks as maintenance_tasks
from ...store.queue import outbox, tickets
from ...store.queue.maintenance_tasks import MaintenanceKind
from ...store.tables import NightRow, RepositoryRow, ScheduleRow
from ...workspace.files import remove_tree
from .. import stopping
from .served import ServedRepo

ARCHIVED = "The repository was archived. Once it is unarchived, ask again."
SUSPENDED = "The app was suspended. Once it is unsuspended, ask again."
REMOVED = "The app was removed from the repository. Once it is installed again, ask again."


def begin(session: Session, repository_id: int, why: str) -> None:
    session.get_one(RepositoryRow, repository_id).dormant = why
    stopping.halt(session, repository_id, why)
    nights = select(NightRow).filter_by(repository_id=repository_id).where(NightRow.is_open())
    for night in session.scalars(nights):
        night.close(why)
    session.execute(delete(ScheduleRow).filter_by(repository_id=repository_id))
    maintenance_tasks.add(session, repository_id, MaintenanceKind.FORGET)


def end(session: Session, row: RepositoryRow) -> None:
    """Take up the writes and the maintenance tasks that had to wait."""
    if not row.dormant:
        return
    row.dormant = ""
    outbox.unpark(session, row.id)
    for kind in (MaintenanceKind.UPDATE_PULLS, MaintenanceKind.ONBOARD):
        if (task := maintenance_tasks.find(session, row.id, kind)) and task.problem:
            maintenance_tasks.add(session, row.id, kind)


def delete_clones(served: ServedRepo) -> None:
    if not served.row.dormant:
        return
    onboarding = served.query(leases.is_held, f"/{MaintenanceKind.ONBOARD}")
    if served.query(tickets.unfinished) or onboarding:
        raise Unavailable("its work has yet to stop")
    remove_tree(served.mirror.folder)
