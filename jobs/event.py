"""The event job: handle one webhook delivery."""

import logging
from dataclasses import dataclass

from tenet.errors import ConfigError
from tenet.github.client import Refused, Unavailable
from tenet.service import logs
from tenet.service.context import Service, current
from tenet.service.triggers import triggered
from tenet.service.triggers.base import DeliveryContext
from tenet.store.tables import DeliveryRow

from .attempt import Attempt

log = logging.getLogger(__name__)


def handle(delivery_id: int) -> None:
    service = current()
    DeliveryAttempt(service).make(service.store.write, delivery_id)


@dataclass
class DeliveryAttempt(Attempt[DeliveryRow]):
    """It holds no lease. If two workers handle one delivery, only the first one's effects count."""

    table = DeliveryRow
    outages = (Unavailable, ConfigError)  # the operator can fix a ConfigError
    failures = (Refused,)
    retry_seconds = 25  # all attempts together outlast the job's time limit
    service: Service

    def work(self) -> None:
        logs.about(delivery=self.row.guid)
        delivery = DeliveryContext(self.service, self.row.guid)
        for trigger in triggered(self.row.event, self.row.body):
            trigger.handle(delivery)
        self._finish(delivery)
        log.info("handled a delivery of %s", self.row.event)

    def fail(self, failure: BaseException) -> None:
        self._finish(DeliveryContext(self.service, self.row.guid), str(failure))

    def _finish(self, delivery: DeliveryContext, problem: str = "") -> None:
        with self.editing() as (session, row):
            if row.due_at is None:
                return
            delivery.apply(session)
            row.body = b""
            self.close(row, problem)
        if delivery.effects:
            self.service.wake()
