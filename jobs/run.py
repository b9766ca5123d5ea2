"""The run job: take the agent's lease, and bring a run as far as it will go."""

import logging
import signal
from contextlib import suppress

from tenet.errors import TenetError
from tenet.github.client import Unavailable
from tenet.github.writes.reply_target import ReplyTarget
from tenet.model.failures import Postponed
from tenet.records import Request
from tenet.service import logs
from tenet.service.context import current
from tenet.service.queues import RUN
from tenet.service.repos.served import ServedRepo
from tenet.service.runs import runner, stopping
from tenet.service.runs.queued import QueuedRun
from tenet.stop import Cancelled, Paused, Stop
from tenet.store import leases
from tenet.store.queue import fairness, tickets
from tenet.store.runs import RunLog
from tenet.store.tables import RunRow, TicketRow
from tenet.store.vault import WrongKey
from tenet.workspace.git.repository import GitError

log = logging.getLogger(__name__)


def run(run_id: int) -> None:
    """The job is a turn at a worker. It goes to whichever queued run is fairest."""
    service = current()
    queued = service.queues.waiting(RUN.lane) | {RUN.label(run_id)}
    with service.store.read() as session:
        due = [id for id in tickets.due(session) if RUN.label(id) in queued]
        rows = fairness.fairest_first(session, due)
    for row in rows:
        with suppress(leases.Busy):
            _hold(ServedRepo.load(service, row.repository_id), row)
            service.wake(row.repository_id)
            return


def _hold(served: ServedRepo, row: RunRow) -> None:
    logs.about(run=row.id, repository=served.row.name)
    try:
        stop, redact = Stop(), served.service.redactor(served.row).json
        with (
            stop.listening(signal.SIGTERM, raising=Paused("until a worker is up")),
            leases.hold(served.service.store, served.id, row.agent, stop) as lease,
        ):
            _attempt(
                served, RunLog(lease, row.id, redact), Request.model_validate(row.request), stop
            )
    except leases.LeaseLost:
        log.warning("another worker has taken the run over")
    except WrongKey as error:
        log.error("the run is left to another worker: %s", error)


def _attempt(served: ServedRepo, run_log: RunLog, request: Request, stop: Stop) -> None:
    with run_log.lease.write() as session:
        ticket = session.get_one(TicketRow, run_log.run_id)
        if not ticket.is_due():
            return
        worth_trying = ticket.begin_attempt()
        fairness.record_turn(session, served.id)
    reply_to = ReplyTarget.model_validate(ticket.reply_to) if ticket.reply_to else None
    run = QueuedRun(served, run_log, request, reply_to)
    logs.about(delivery=reply_to and reply_to.delivery)
    log.info("running %s", request.agent)
    if worth_trying:
        with stopping.watching(run_log.lease, stop, ticket.run_id):
            _advance(run, stop)
    else:
        died = f"its worker died each time; the log of run {ticket.run_id} may say why"
        runner.fail(run, f"Tenet gave up after several attempts: {ticket.problem or died}")


def _advance(run: QueuedRun, stop: Stop) -> None:
    run_id, lease = run.log.run_id, run.log.lease
    try:
        runner.advance(run, stop)
        log.info("the run is finished")
    except Paused as pause:
        log.info("the run is paused %s", pause)
        with lease.write() as session:
            session.get_one(TicketRow, run_id).reopen()
    except (stopping.Halted, Cancelled) as stopped:
        log.info("the run is stopped")
        runner.halt(run, str(stopped) or "Nothing was changed.")
    except (Unavailable, Postponed) as outage:
        log.warning("the run waits: %s", outage)
        with lease.write() as session:
            ticket = session.get_one(TicketRow, run_id)
            ticket.postpone(str(outage), outage.retry_after)
            ticket.progress = f"Waiting. {outage}"
    except GitError as error:
        # Git doesn't say whether it would work next time, so it has a few attempts.
        log.warning("the run is tried again: %s", error)
        with lease.write() as session:
            session.get_one(TicketRow, run_id).problem = str(error)
    except TenetError as error:
        log.warning("the run failed: %s", error)
        runner.fail(run, str(error))
