"""SQL is the record: whatever Redis lost or a dead worker left is enqueued again from it."""

import time

from tenet.service.context import current
from tenet.service.nights import schedules
from tenet.service.queues import ERRAND, EVENT, TRIAL
from tenet.store import offers
from tenet.store.queue import deliveries
from tenet.store.queue import maintenance_tasks as errands
from tenet.store.queue.maintenance_tasks import Errand


def requeue() -> None:
    service = current()
    schedules.fire(service.store, time.time())
    with service.store.read() as session:
        due, owing = deliveries.due(session), errands.due(session)
    service.queues.enqueue_missing(EVENT, due)
    service.queues.enqueue_missing(TRIAL, [row.id for row in owing if row.kind == Errand.ONBOARD])
    service.queues.enqueue_missing(ERRAND, [row.id for row in owing if row.kind != Errand.ONBOARD])
    service.wake()


def tend_pulls() -> None:
    """Maintain all pull requests: a webhook may never have come, or a setting may have changed."""
    with current().store.write() as session:
        for repository_id in offers.repositories(session):
            errands.add(session, repository_id, Errand.UPDATE_PULLS)


def forget_old_deliveries() -> None:
    with current().store.write() as session:
        deliveries.forget_old(session)
