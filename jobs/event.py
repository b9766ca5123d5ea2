"""The event job: who asked, may they, and for what."""

import logging

from tenet.errors import ConfigError
from tenet.github.client import Refused, Unavailable
from tenet.service import logs
from tenet.service.context import Service, current
from tenet.service.triggers import triggered
from tenet.service.triggers.reply import Handling
from tenet.store.tables import DeliveryRow

HANDLING_SECONDS = 25  # before another worker tries too; all attempts outlast the job's limit
log = logging.getLogger(__name__)


def handle(delivery_id: int) -> None:
    service = current()
    if (delivery := _begin(service, delivery_id)) is None:
        return
    logs.about(delivery=delivery.guid)
    handling = Handling(service, delivery.guid)
    try:
        for trigger in triggered(delivery.event, delivery.body):
            trigger.handle(handling)
    except (Unavailable, ConfigError) as trouble:  # GitHub's, or the operator's to mend
        log.warning("the delivery waits: %s", trouble)
        with service.store.write() as session:
            row = session.get_one(DeliveryRow, delivery_id)
            if row.due_at is not None:
                row.postpone(str(trouble), getattr(trouble, "retry_after", 0))
    except Refused as refusal:
        log.warning("the delivery is dropped: %s", refusal)
        _finish(Handling(service, delivery.guid), delivery_id, str(refusal))
    else:
        _finish(handling, delivery_id)
        log.info("handled a delivery of %s", delivery.event)


def _begin(service: Service, delivery_id: int) -> DeliveryRow | None:
    with service.store.write() as session:
        row = session.get(DeliveryRow, delivery_id)
        if row is None or not row.is_due():
            return None
        if row.begin_attempt(HANDLING_SECONDS):
            return row
        log.error("the delivery is given up. %s", row.problem, extra={"delivery": row.guid})
        row.close(row.problem or "It failed every time.")
        return None


def _finish(handling: Handling, delivery_id: int, problem: str = "") -> None:
    with handling.service.store.write() as session:
        row = session.get_one(DeliveryRow, delivery_id)
        if row.due_at is None:
            return  # another worker was quicker
        handling.apply(session)
        row.body = b""
        row.close(problem)
    if handling.effects:
        handling.service.wake()
