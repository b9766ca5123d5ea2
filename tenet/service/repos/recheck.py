"""When to queue `maintenance`, which looks at a repository's open pull requests again."""

from sqlalchemy.orm import Session

from ...store import offers, preferences
from ...store.offers import OfferState
from ...store.queue import maintenance_tasks as maintenance_tasks
from ...store.queue import tickets
from ...store.queue.maintenance_tasks import MaintenanceKind


def pulls(session: Session, repository_id: int) -> None:
    """Unless there is nothing to look at."""
    live = offers.find(session, repository_id, offers.LIVE)
    merged = offers.with_branch_to_delete(session, repository_id)
    if live or merged or tickets.unfinished(session, repository_id):
        maintenance_tasks.add(session, repository_id, MaintenanceKind.UPDATE_PULLS)


def for_auto_merge(session: Session, repository_id: int) -> None:
    if preferences.of_repository(session, repository_id).auto_merge:
        pulls(session, repository_id)


def after_checks(session: Session, repository_id: int) -> None:
    chosen = preferences.of_repository(session, repository_id)
    if chosen.auto_merge or chosen.repair_pulls:
        pulls(session, repository_id)


def after_run(session: Session, repository_id: int, run_created_at: float) -> None:
    """Maintenance passes over an agent that has a run, so it is queued again afterwards."""
    task = maintenance_tasks.find(session, repository_id, MaintenanceKind.UPDATE_PULLS)
    if (
        (task and task.asked_at >= run_created_at)
        or preferences.of_repository(session, repository_id).auto_merge
        or offers.find(session, repository_id, [OfferState.READY])
        or offers.with_branch_to_delete(session, repository_id)
    ):
        maintenance_tasks.add(session, repository_id, MaintenanceKind.UPDATE_PULLS)
