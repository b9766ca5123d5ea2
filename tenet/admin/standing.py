"""How a run stands, in one word, from its rows."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..agents.records import Plan, Request, Result, StopReason
from ..store import browse, leases
from ..store.tables import OutboxRow, RunRow, RunStatus, TicketRow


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
class Standing:
    row: RunRow
    ticket: TicketRow | None
    request: Request
    result: Result | None
    phase: Phase
    pull_url: str

    @classmethod
    def of(cls, session: Session, row: RunRow) -> "Standing":
        ticket = session.get(TicketRow, row.id)
        result = Result.model_validate(row.result) if row.result else None
        request, pull = Request.model_validate(row.request), _pull(session, row, ticket)
        unsent = Phase.PUBLISHING if pull and pull.due_at is not None and not pull.url else None
        phase = _open(session, row, ticket) or unsent or _ended(result, ticket)
        return cls(row, ticket, request, result, phase, pull.url if pull else "")

    @property
    def live(self) -> bool:
        return self.phase in LIVE

    @property
    def plan(self) -> Plan | None:
        return Plan.model_validate(self.row.plan) if self.row.plan else None


def _pull(session: Session, row: RunRow, ticket: TicketRow | None) -> OutboxRow | None:
    if not (ticket and ticket.asker):
        return None
    place = {"repository_id": row.repository_id, "key": f"pull:{ticket.asker['name']}"}
    return session.scalar(select(OutboxRow).filter_by(**place))


def _open(session: Session, row: RunRow, ticket: TicketRow | None) -> Phase | None:
    if ticket is None:  # the CLI's: it lives as long as its process holds the agent
        going = (
            row.status != RunStatus.FINISHED
            and leases.is_held(session, row.repository_id, row.agent.lower())
            and browse.newest_run(session, row.repository_id, row.agent) == row.id
        )
        return Phase.RUNNING if going else None
    if ticket.due_at is None:
        return None
    if ticket.problem and not leases.is_held(session, row.repository_id, row.agent.lower()):
        return Phase.WAITING
    if row.result:
        return Phase.PUBLISHING
    if ticket.stops:
        return Phase.STOPPING
    return Phase.RUNNING if ticket.attempts or row.plan else Phase.QUEUED


def _ended(result: Result | None, ticket: TicketRow | None) -> Phase:
    if result is None:
        return Phase.INTERRUPTED
    if result.branch:
        return Phase.FAILED if ticket and ticket.problem else Phase.GAIN
    if result.questions:
        return Phase.QUESTIONS
    by_reason = {StopReason.ERROR: Phase.FAILED, StopReason.CANCELLED: Phase.STOPPED}
    return by_reason.get(result.stop_reason, Phase.NO_GAIN)
