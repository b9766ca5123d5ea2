"""A run's status, and what the Run and Stop buttons do."""

import uuid
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy.orm import Session

from ..errors import TenetError
from ..github.writes.replies import ReplyTarget
from ..records import Plan, Request, Result, StopReason
from ..service import options, stopping
from ..service.context import Service
from ..store import leases
from ..store.queue import outbox, tickets
from ..store.runs import newest_run
from ..store.tables import RunRow, RunStatus, TicketRow


class Phase(StrEnum):
    QUEUED = "Queued"
    RUNNING = "Running"
    WAITING = "Waiting"
    STOPPING = "Stopping"
    PUBLISHING = "Publishing"
    GAIN = "Gain confirmed"
    NO_GAIN = "No gain"
    QUESTIONS = "Needs context"
    STOPPED = "Stopped"
    INTERRUPTED = "Interrupted"
    FAILED = "Failed"


LIVE = (Phase.QUEUED, Phase.RUNNING, Phase.WAITING, Phase.STOPPING, Phase.PUBLISHING)


@dataclass(frozen=True)
class RunView:
    row: RunRow
    ticket: TicketRow | None
    request: Request
    result: Result | None
    phase: Phase
    pull_url: str

    @classmethod
    def of(cls, session: Session, row: RunRow) -> "RunView":
        ticket = session.get(TicketRow, row.id)
        result = Result.model_validate(row.result) if row.result else None
        pull = outbox.pull_request_for(session, row.repository_id, ticket) if ticket else None
        phase = _live_phase(session, row, ticket)
        if phase is None:
            is_unsent = pull and pull.due_at is not None and not pull.url
            phase = Phase.PUBLISHING if is_unsent else _final_phase(result, ticket)
        request = Request.model_validate(row.request)
        return cls(row, ticket, request, result, phase, pull.url if pull else "")

    @property
    def live(self) -> bool:
        return self.phase in LIVE

    @property
    def plan(self) -> Plan | None:
        return Plan.model_validate(self.row.plan) if self.row.plan else None


def start(service: Service, repository_id: int, agent: str, who: str) -> int:
    """Returns the run's id. A second click returns the same run."""
    request = Request(agent=options.agent(agent), sender=who)
    reply_to = ReplyTarget(name=f"request-{uuid.uuid4()}", agent=request.agent)
    with service.store.write() as session:
        newest = newest_run(session, repository_id, request.agent)
        if newest and RunView.of(session, newest).live:
            return newest.id
        if refusal := stopping.refusal(session, repository_id, request.agent):
            raise TenetError(refusal)
        run_id = tickets.add(session, repository_id, request, reply_to.model_dump(mode="json"))
    service.wake(repository_id)
    return run_id


def stop(service: Service, run: RunRow, who: str) -> None:
    """Ignore a second stop: it may be a double click, and would skip confirming the gains."""
    with service.store.write() as session:
        if not session.get_one(TicketRow, run.id).stops:
            stopping.stop(session, run.id, who)
    service.wake(run.repository_id)


def _live_phase(session: Session, row: RunRow, ticket: TicketRow | None) -> Phase | None:
    if ticket is None:  # a CLI run is live while its process holds the agent's lease
        going = (
            row.status != RunStatus.FINISHED
            and leases.is_held(session, row.repository_id, row.agent)
            and newest_run(session, row.repository_id, row.agent) is row
        )
        return Phase.RUNNING if going else None
    if ticket.due_at is None:
        return None
    if ticket.problem and not leases.is_held(session, row.repository_id, row.agent):
        return Phase.WAITING
    if row.result:
        return Phase.PUBLISHING
    if ticket.stops:
        return Phase.STOPPING
    return Phase.RUNNING if ticket.attempts or row.plan else Phase.QUEUED


def _final_phase(result: Result | None, ticket: TicketRow | None) -> Phase:
    if result is None:
        return Phase.INTERRUPTED
    if result.branch:
        return Phase.FAILED if ticket and ticket.problem else Phase.GAIN
    if result.questions:
        return Phase.QUESTIONS
    by_reason = {StopReason.ERROR: Phase.FAILED, StopReason.CANCELLED: Phase.STOPPED}
    return by_reason.get(result.stop_reason, Phase.NO_GAIN)
