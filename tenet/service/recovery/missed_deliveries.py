"""Deliveries that never arrived. GitHub keeps them for three days, and sends none again."""

import json
import logging
import time
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

from pydantic import BaseModel
from redis import RedisError
from sqlalchemy import select

from ...github.client import Api, Refused
from ...store.queue import deliveries
from ...store.tables import DeliveryRow
from ..context import Service
from ..queues import EVENT
from ..triggers import TRIGGERS

LIST = "/app/hook/deliveries"
SEEN = "tenet:missed:seen"  # if Redis loses it, the whole list is read again
HISTORY_SECONDS = 3 * 86_400
LAG_SECONDS = 3600  # GitHub may list a delivery late
log = logging.getLogger(__name__)


class Listed(BaseModel):
    id: int
    guid: str
    event: str
    status_code: int
    delivered_at: datetime


def fetch_missed(service: Service) -> None:
    """Unlike a redelivery, fetching them works even while the webhook can't be reached."""
    began, since = time.time(), _last_look(service) - LAG_SECONDS
    listed = map(Listed.model_validate, service.app().api().pages(LIST, status="failure"))
    recent = list(takewhile(lambda each: each.delivered_at.timestamp() >= since, listed))
    events = {kind.event for kind in TRIGGERS}
    for each in reversed(recent):
        if each.event in events and not 200 <= each.status_code < 300:
            with service.store.read() as session:
                known = session.scalar(select(DeliveryRow.id).filter_by(guid=each.guid))
            if not known:
                _fetch(service, service.app().api(), each)
    with suppress(RedisError):
        service.queues.redis.set(SEEN, began)


def accept(service: Service, guid: str, event: str, body: bytes) -> bool:
    """Store a delivery, then enqueue it. False for a repeat."""
    if (delivery_id := deliveries.add(service.store, guid, event, body)) is not None:
        service.queues.enqueue(EVENT, delivery_id)
    return delivery_id is not None


def _fetch(service: Service, api: Api, listed: Listed) -> None:
    try:
        payload = api.get(f"{LIST}/{listed.id}")["request"]["payload"]
    except Refused as refusal:  # it has just expired
        log.warning("a missed delivery is gone: %s", refusal, extra={"delivery": listed.guid})
        return
    if accept(service, listed.guid, listed.event, json.dumps(payload).encode()):
        log.info("fetched a missed %s delivery", listed.event, extra={"delivery": listed.guid})


def _last_look(service: Service) -> float:
    oldest = time.time() - HISTORY_SECONDS
    with suppress(RedisError):
        return max(oldest, float(service.queues.redis.get(SEEN) or 0))
    return oldest
