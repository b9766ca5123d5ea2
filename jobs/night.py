"""The night job: advance a night by one step. Between steps it holds no worker."""

import logging
import time
from dataclasses import dataclass

from tenet.errors import TenetError
from tenet.night import nights
from tenet.night.batches import clear_away
from tenet.night.config import OFF
from tenet.night.runner import NightRunner
from tenet.service import dashboard, logs, stopping
from tenet.service.context import current, installed
from tenet.service.nights import schedules
from tenet.service.nights.backend import ServiceBackend
from tenet.service.repos.served import ServedRepo
from tenet.stop import Stop
from tenet.store import journal
from tenet.store.leases import Lease
from tenet.store.tables import NightRow, RepositoryRow

from .attempt import Attempt, under_lease

PAUSE = 5  # seconds between steps, unless a run ends sooner
log = logging.getLogger(__name__)


def advance(night_id: int) -> None:
    with (service := current()).store.read() as session:
        repository_id = session.get_one(NightRow, night_id).repository_id
        if night_id not in nights.due(session, repository_id):
            return
    logs.about(night=night_id)
    served = ServedRepo.load(service, repository_id)

    def attempt(lease: Lease, _: Stop) -> None:
        NightAttempt(ServiceBackend(served), lease).make(lease.write, night_id)

    under_lease(served, nights.LEASE, attempt)


def survey() -> None:
    if not (service := current()).missing_credentials():
        try:
            schedules.survey(service)
        except TenetError as error:
            log.warning("the schedules were not read: %s", error)


def clear_away_batches() -> None:
    with (service := current()).store.read() as session:
        rows = [session.get_one(RepositoryRow, id) for id in journal.repositories(session)]
    for row in filter(installed, rows):  # a checkout's batches were made with its user's key
        try:
            clear_away(service.store, row.id, service.host_for(row).settings)
        except TenetError as error:
            log.warning("the batches of %s were not cleared away: %s", row.name, error)


@dataclass
class NightAttempt(Attempt[NightRow]):
    table = NightRow
    backend: ServiceBackend
    lease: Lease

    def work(self) -> None:
        runner = NightRunner(self.backend, self.lease, self.row.id)
        night = runner.night()
        with self.backend.store.read() as session:
            refusal = stopping.refusal(session, self.backend.repository_id, "")
        if refusal and night.deadline is None:
            raise TenetError(refusal)
        if refusal:
            runner.stop()
        unwanted = night.order.scheduled and night.deadline is None and self._schedule_is_gone()
        over = unwanted or runner.advance()
        with self.editing() as (session, row):
            a_run_ended = row.due_at != self.row.due_at
            row.reopen()
            row.due_at = None if over else time.time() + (0 if a_run_ended else PAUSE)
            if over:
                dashboard.update(session, row.repository_id)

    def fail(self, failure: BaseException) -> None:
        with self.editing() as (session, row):
            self.close(row, str(failure))
            dashboard.update(session, row.repository_id)

    def _schedule_is_gone(self) -> bool:
        """The files may have changed since the schedule was read."""
        return not self.backend.files.names or self.backend.config.schedule == OFF
