"""The run job: take the agent's lease, and bring a run as far as it will go."""

import logging
import signal
from contextlib import suppress

from tenet.agents.records import Request
from tenet.errors import TenetError
from tenet.github.client import Unavailable
from tenet.github.writes.asker import Asker
from tenet.model.failures import Postponed
from tenet.service import logs
from tenet.service.context import Service, current
from tenet.service.queues import RUN
from tenet.service.runs import stopping
from tenet.service.runs.runner import Runner
from tenet.stop import Cancelled, Paused, Stop
from tenet.store import leases
from tenet.store.queue import fairness, tickets
from tenet.store.runs import RunLog
from tenet.store.tables import RepositoryRow, RunRow, TicketRow
from tenet.store.vault import WrongKey
from tenet.workspace.git import GitError

log = logging.getLogger(__name__)


def run(run_id: int) -> None:
    """The job is a turn at a worker. It goes to the fairest of all the runs that are queued."""
    service = current()
    queued = service.queues.waiting(RUN.lane) | {RUN.label(run_id)}
    with service.store.read() as session:
        due = [id for id in tickets.due(session) if RUN.label(id) in queued]
        rows = fairness.fairest_first(session, due)
    for row in rows:
        with suppress(leases.Busy):
            _hold(service, row)
            service.wake(row.repository_id)
            return


def _hold(service: Service, row: RunRow) -> None:
    with service.store.read() as session:
        repository = session.get_one(RepositoryRow, row.repository_id)
    logs.about(run=row.id, repository=repository.name)
    try:
        stop, hide = Stop(), service.redactor(repository).json
        with (
            stop.listening(signal.SIGTERM, raising=Paused("until a worker is up")),
            leases.hold(service.store, repository.id, row.agent, stop) as lease,
        ):
            _attempt(service, RunLog(lease, row.id, hide), stop)
    except leases.LeaseLost:
        log.warning("another worker has taken the run over")
    except WrongKey as error:
        log.error("the run is left to another worker: %s", error)


def _attempt(service: Service, run_log: RunLog, stop: Stop) -> None:
    with run_log.lease.write() as session:
        ticket = session.get_one(TicketRow, run_log.run_id)
        if not ticket.is_due():
            return
        row = session.get_one(RunRow, run_log.run_id)
        repository = session.get_one(RepositoryRow, row.repository_id)
        worth_trying = ticket.begin_attempt()
        fairness.record_turn(session, repository.id)
    asker = Asker.model_validate(ticket.asker) if ticket.asker else None
    runner = Runner(service, run_log, repository, Request.model_validate(row.request), asker)
    logs.about(delivery=asker and asker.delivery)
    log.info("running %s", row.agent)
    if worth_trying:
        with stopping.watching(service.store, stopping.of_run(row.id), stop):
            _advance(runner, stop)
    else:
        cause = ticket.problem or f"its worker died each time; the log of run {row.id} may say why"
        runner.fail(f"Tenet gave up after several attempts: {cause}")


def _advance(runner: Runner, stop: Stop) -> None:
    run_id, lease = runner.log.run_id, runner.log.lease
    try:
        runner.advance(stop)
        log.info("the run is finished")
    except Paused as pause:
        log.info("the run is paused %s", pause)
        with lease.write() as session:
            session.get_one(TicketRow, run_id).reopen()
    except (stopping.Halted, Cancelled) as stopped:
        log.info("the run is stopped")
        runner.halt(str(stopped) or "Nothing was changed.")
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
        runner.fail(str(error))
