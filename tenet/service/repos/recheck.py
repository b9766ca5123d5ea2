"""When to queue `maintenance`, which looks at a repository's open pull requests again."""

from sqlalchemy.orm import Session

from ...github.pulls import Pull
from ...store import offers, preferences, setup_pull
from ...store.offers import OfferState
from ...store.queue import maintenance_tasks as maintenance_tasks
from ...store.queue import tickets
from ...store.queue.maintenance_tasks import MaintenanceKind
from ...store.setup_pull import SetupPull


def pulls(session: Session, repository_id: int) -> None:
    """Unless there is nothing to look at."""
    live = offers.find(session, repository_id, offers.LIVE)
    merged = _has_branch_to_delete(session, repository_id)
    if live or merged or tickets.unfinished(session, repository_id):
        maintenance_tasks.add(session, repository_id, MaintenanceKind.UPDATE_PULLS)


def for_auto_merge(session: Session, repository_id: int) -> None:
    if preferences.of_repository(session, repository_id).auto_merge:
        pulls(session, repository_id)


def after_checks(session: Session, repository_id: int) -> None:
    chosen = preferences.of_repository(session, repository_id)
    if chosen.auto_merge or chosen.repair_pulls:
        pulls(session, repository_id)


def after_setup_pull(session: Session, repository_id: int, pull: Pull) -> None:
    """Record how the pull request of onboarding or of `/tenet setup` stands."""
    merged = pull.head.sha if pull.merged_at else ""
    found = SetupPull(number=pull.number, is_open=pull.is_open, to_delete=merged)
    setup_pull.save(session, repository_id, found)
    pulls(session, repository_id)


def after_run(session: Session, repository_id: int, run_created_at: float) -> None:
    """Maintenance passes over an agent that has a run, so it is queued again afterwards."""
    task = maintenance_tasks.find(session, repository_id, MaintenanceKind.UPDATE_PULLS)
    if (
        (task and task.asked_at >= run_created_at)
        or preferences.of_repository(session, repository_id).auto_merge
        or offers.find(session, repository_id, [OfferState.READY])
        or _has_branch_to_delete(session, repository_id)
    ):
        maintenance_tasks.add(session, repository_id, MaintenanceKind.UPDATE_PULLS)


def _has_branch_to_delete(session: Session, repository_id: int) -> bool:
    setup = setup_pull.find(session, repository_id)
    return bool((setup and setup.to_delete) or offers.with_branch_to_delete(session, repository_id))
