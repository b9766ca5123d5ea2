"""Deliveries that share a write to the disk."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from tenet.app.web.webhook import Intake

from tenet.store.queue import deliveries
from tenet.store.queue.deliveries import Delivery
from tenet.store.tables import DeliveryRow


def test_each_is_stored_once_and_before_its_answer(site):
    intake = Intake()

    def deliver(number):
        id = intake.add(
            site.service, Delivery(guid := str(number // 2), "push", guid.encode())
        ).result()
        with site.store.read() as session:
            row = session.scalars(select(DeliveryRow).filter_by(guid=guid)).one()
        assert row.body == guid.encode() and id in (None, row.id)
        return id

    with ThreadPoolExecutor(8) as pool:
        ids = sorted(filter(None, pool.map(deliver, range(60))))
    with site.store.read() as session:
        assert len(ids) == 30 and ids == deliveries.due(session)


def test_one_that_could_not_be_stored_is_not_taken_for_a_repeat(site):
    with pytest.raises(IntegrityError):
        Intake().add(site.service, Delivery("1", "push", None)).result()
