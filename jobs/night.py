"""The night job: one turn of a night, which then waits in SQL and not in a worker."""

import logging
import time

from tenet.errors import TenetError
from tenet.github.client import Unavailable
from tenet.night.config import OFF
from tenet.night.runner import NightRunner
from tenet.service import logs
from tenet.service.context import current
from tenet.service.nights import schedules
from tenet.service.nights.backend import ServiceBackend
from tenet.service.repos.served import ServedRepo
from tenet.service.runs import stopping
from tenet.store.leases import Lease
from tenet.store.queue import nights
from tenet.store.tables import NightRow

from .leasing import under_lease

PAUSE = 5  # between turns, unless a run ends sooner
log = logging.getLogger(__name__)


def advance(night_id: int) -> None:
    with (service := current()).store.read() as session:
        repository_id = session.get_one(NightRow, night_id).repository_id
        if night_id not in nights.due(session, repository_id):
            return
    logs.about(night=night_id)
    served = ServedRepo.load(service, repository_id)
    under_lease(
        served, nights.LEASE, lambda lease, _: _attempt(ServiceBackend(served), lease, night_id)
    )


def survey() -> None:
    if not (service := current()).missing_credentials():
        try:
            schedules.survey(service)
        except TenetError as error:
            log.warning("the schedules were not read: %s", error)


def _attempt(backend: ServiceBackend, lease: Lease, night_id: int) -> None:
    with lease.write() as session:
        row = session.get_one(NightRow, night_id)
        if not row.is_due():
            return
        worth_trying, asked_at = row.begin_attempt(), row.due_at
    try:
        if not worth_trying:
            raise TenetError(f"Tenet gave up after several attempts. {row.problem}")
        _turn(backend, NightRunner(backend, lease, night_id), asked_at)
    except Unavailable as outage:
        log.warning("night %s waits: %s", night_id, outage)
        with lease.write() as session:
            session.get_one(NightRow, night_id).postpone(str(outage), outage.retry_after)
    except TenetError as error:
        log.warning("night %s failed: %s", night_id, error)
        with lease.write() as session:
            session.get_one(NightRow, night_id).close(str(error))
            backend.show(session, night_id, str(error))


def _turn(backend: ServiceBackend, runner: NightRunner, asked_at: float | None) -> None:
    night = runner.night()
    with backend.store.read() as session:
        refusal = stopping.refusal(session, backend.repository_id, "")
    if refusal and night.deadline is None:
        raise TenetError(refusal)
    if refusal:
        runner.stop()
    unbegun = night.order.scheduled and night.deadline is None
    # The files may have changed since the schedule was read.
    unwanted = unbegun and (not backend.files.names or backend.config.schedule == OFF)
    over = unwanted or runner.advance()
    with runner.lease.write() as session:
        row = session.get_one(NightRow, runner.id)
        woken = row.due_at != asked_at  # one of its runs has ended meanwhile
        row.reopen()
        row.due_at = None if over else time.time() + (0 if woken else PAUSE)
        if over and not unwanted:
            backend.show(session, runner.id)
