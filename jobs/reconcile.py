"""Periodic jobs that enqueue again, from SQL, whatever Redis lost or a dead worker left."""

import time

from tenet.service.context import current
from tenet.service.nights import schedules
from tenet.service.queues import EVENT, MAINTENANCE, TRIAL
from tenet.store import offers
from tenet.store.queue import deliveries, maintenance_tasks
from tenet.store.queue.maintenance_tasks import MaintenanceKind


def requeue() -> None:
    service = current()
    schedules.fire(service.store, time.time())
    with service.store.read() as session:
        due, tasks = deliveries.due(session), maintenance_tasks.due(session)
    service.queues.enqueue_missing(EVENT, due)
    onboarding = [row.id for row in tasks if row.kind == MaintenanceKind.ONBOARD]
    service.queues.enqueue_missing(TRIAL, onboarding)
    service.queues.enqueue_missing(MAINTENANCE, [r.id for r in tasks if r.id not in onboarding])
    service.wake()


def tend_pulls() -> None:
    """Queue an update of all open pull requests, in case a webhook was lost."""
    with current().store.write() as session:
        for repository_id in offers.repositories(session):
            maintenance_tasks.add(session, repository_id, MaintenanceKind.UPDATE_PULLS)


def forget_old_deliveries() -> None:
    with current().store.write() as session:
        deliveries.forget_old(session)
