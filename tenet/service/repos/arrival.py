"""What a repository gets when Tenet begins to serve it: the labels, and onboarding."""

from sqlalchemy.orm import Session

from ...github.app import InstalledRepository
from ...github.writes.labels import Labels
from ...store.queue import maintenance_tasks, outbox
from ...store.queue.maintenance_tasks import MaintenanceKind
from ..context import register_repository
from . import dormancy


def set_up(session: Session, where: InstalledRepository, cause: str) -> None:
    row = register_repository(session, where)
    dormancy.end(session, row)
    outbox.put(session, row.id, [Labels(asked=cause)])
    maintenance_tasks.add(session, row.id, MaintenanceKind.ONBOARD)


def set_up_if_ignored(session: Session, where: InstalledRepository) -> None:
    """For an account that was allowed only after it had installed the app."""
    row = register_repository(session, where)
    if maintenance_tasks.find(session, row.id, MaintenanceKind.ONBOARD) is None:
        set_up(session, where, f"allowed-{where.installation_id}")
