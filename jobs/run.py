"""The run job: take the agent's lease, and continue a run until it ends or has to pause."""

import logging
import signal
from contextlib import suppress
from dataclasses import dataclass

from tenet.github.client import Unavailable
from tenet.github.writes.replies import ReplyTarget
from tenet.model.failures import Postponed
from tenet.service import logs, stopping
from tenet.service.context import current
from tenet.service.queues import BATCHED_RUN, QUESTION, RUN, Job
from tenet.service.repos.served import ServedRepo
from tenet.service.runs import runner
from tenet.service.runs.queued import QueuedRun
from tenet.stop import Cancelled, Paused, Stop
from tenet.store import leases
from tenet.store.queue import tickets
from tenet.store.runs import RunLog
from tenet.store.tables import RunRow, TicketRow
from tenet.store.vault import WrongKey
from tenet.workspace.git.repository import GitError

from .attempt import Attempt

log = logging.getLogger(__name__)


def run(run_id: int) -> None:
    _take_turn(RUN, run_id)


def run_batched(run_id: int) -> None:
    """A night that waits for batches has workers of its own, so that no person waits behind it."""
    _take_turn(BATCHED_RUN, run_id)


def answer(run_id: int) -> None:
    """A question has workers of its own, so that it waits behind no run."""
    _take_turn(QUESTION, run_id)


def _take_turn(job: Job, run_id: int) -> None:
    """The worker takes the queued run whose turn it is, which may not be `run_id`."""
    service = current()
    queued = service.queues.waiting(job.lane) | {job.label(run_id)}
    with service.store.read() as session:
        due = [id for id in tickets.due(session) if job.label(id) in queued]
        rows = tickets.fairest_first(session, due)
    for row in rows:
        with suppress(leases.Busy):
            _run_under_lease(ServedRepo.load(service, row.repository_id), row)
            service.wake(row.repository_id)
            return


def _run_under_lease(served: ServedRepo, row: RunRow) -> None:
    logs.about(run=row.id, repository=served.row.name)
    try:
        stop, redact = Stop(), served.service.redactor(served.row).json
        with (
            stop.listening(signal.SIGTERM, raising=Paused("until a worker is up")),
            leases.hold(served.service.store, served.id, row.agent, stop) as lease,
        ):
            RunAttempt(served, RunLog(lease, row.id, redact), stop).make(lease.write, row.id)
    except leases.LeaseLost:
        log.warning("another worker has taken the run over")
    except WrongKey as error:
        log.error("the run is left to another worker: %s", error)


@dataclass
class RunAttempt(Attempt[TicketRow]):
    """The runner closes the ticket, together with the writes that publish the run."""

    table = TicketRow
    outages = (Unavailable, Postponed)
    served: ServedRepo
    run_log: RunLog
    stop: Stop

    def work(self) -> None:
        run = self._queued_run()
        with self.run_log.lease.write() as session:
            tickets.record_turn(session, self.served.id)
        log.info("running %s", run.request.agent)
        with stopping.watching(self.run_log.lease, self.stop, self.row.run_id):
            self._advance(run)

    def fail(self, failure: BaseException) -> None:
        runner.fail(self._queued_run(), str(failure))

    def _queued_run(self) -> QueuedRun:
        reply_to = ReplyTarget.model_validate(self.row.reply_to) if self.row.reply_to else None
        logs.about(delivery=reply_to and reply_to.delivery)
        return QueuedRun(self.served, self.run_log, self.run_log.request(), reply_to)

    def _advance(self, run: QueuedRun) -> None:
        try:
            runner.advance(run, self.stop)
            log.info("the run is finished")
        except Paused as pause:
            log.info("the run is paused %s", pause)
            with self.editing() as (_, ticket):
                ticket.reopen()
        except (stopping.Halted, Cancelled) as stopped:
            log.info("the run is stopped")
            runner.halt(run, str(stopped) or "Nothing was changed.")
        except GitError as error:
            # Git doesn't say whether it would work next time, so it has a few attempts.
            log.warning("the run is tried again: %s", error)
            with self.editing() as (_, ticket):
                ticket.problem = str(error)
