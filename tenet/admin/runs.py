"""A run's status, and what the Run and Stop buttons do."""

import time
import uuid
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import ColumnElement, or_
from sqlalchemy.orm import Session

from ..errors import TenetError
from ..github.writes.replies import ReplyTarget
from ..night.learning.queries import BUILDS
from ..night.outcomes import RunOutcome, RunSummary, by_id, having, summaries
from ..records import Plan, Request
from ..service import attention, options, stopping
from ..service.context import Service
from ..store import offers
from ..store.offers import Offer, OfferState
from ..store.queue import outbox, tickets
from ..store.tables import RunRow, TicketRow


class Phase(StrEnum):
    """How far a run that is under way has come."""

    QUEUED = "Queued"
    RUNNING = "Running"
    WAITING = "Waiting"
    STOPPING = "Stopping"
    PUBLISHING = "Publishing"


def status_of(run: RunSummary) -> Phase | RunOutcome:
    ticket = run.ticket
    if run.outcome is not RunOutcome.UNDER_WAY:
        return run.outcome
    if ticket is None:
        return Phase.RUNNING
    if ticket.due_at is not None and ticket.problem and not run.is_held:
        return Phase.WAITING
    if run.row.result:
        return Phase.PUBLISHING
    if ticket.stops:
        return Phase.STOPPING
    return Phase.RUNNING if ticket.attempts or run.row.plan else Phase.QUEUED


@dataclass(frozen=True)
class Retry:
    problem: str
    at: float

    @property
    def is_due(self) -> bool:
        return self.at <= time.time()


@dataclass(frozen=True)
class RunView:
    """What a run's own page knows beyond its line in a list."""

    run: RunSummary
    offer: Offer | None  # that holds its gain
    pull_number: int | None
    retry: Retry | None

    @classmethod
    def of(cls, session: Session, run: RunSummary) -> "RunView":
        row, offer, number = run.row, None, run.pull_number
        if run.ticket and not run.ticket.problem and run.result and run.result.branch:
            known = offers.find(session, row.repository_id, list(OfferState), row.agent)
            offer = offers.holding(known, row.id)
        if offer and not number:
            last = by_id(session, [offer.run_id]).get(offer.run_id)
            number = offer.number or (last.pull_number if last else None)
        return cls(run, offer, number, _retry(session, run))

    @property
    def plan(self) -> Plan | None:
        return Plan.model_validate(self.run.row.plan) if self.run.row.plan else None

    @property
    def has_branch(self) -> bool:
        """Whether the gain was put on its branch. One that is held back is only in the database."""
        run = self.run
        if not (run.result and run.result.branch):
            return False
        if run.ticket is None or run.outcome in (RunOutcome.MERGED, RunOutcome.REVERTED):
            return True
        return bool(run.write or (self.offer and self.offer.tip))

    @property
    def hold_reason(self) -> attention.HoldReason | None:
        is_held = self.run.outcome is RunOutcome.HELD
        return attention.hold_reason(self.offer) if self.offer and is_held else None


def _retry(session: Session, run: RunSummary) -> Retry | None:
    """The outage that the run waits out. Its pull request waits behind any earlier write."""
    if run.ticket and run.ticket.due_at and status_of(run) is Phase.WAITING:
        return Retry(run.ticket.problem, run.ticket.due_at)
    if run.write and run.write.due_at:
        first = outbox.oldest_unsent(session, run.row.repository_id)
        return Retry(first.problem, first.due_at or 0) if first and first.problem else None
    return None


@dataclass(frozen=True)
class RunFilter:
    repository_id: int
    agent: str = ""
    outcome: RunOutcome | None = None

    def page(
        self, session: Session, size: int, before: int | None, after: int | None
    ) -> "RunsPage":
        """The runs just older than `before` or just newer than `after`, else the newest."""
        if after is not None:
            found = self._find(session, RunRow.id > after, size + 1, newest_first=False)
            if found[size:]:
                return RunsPage(found[:size][::-1], found[size - 1].row.id, found[0].row.id)
            before = None  # the newest page is always a full one
        found = self._find(session, RunRow.id < (before or 2**31 - 1), size + 1)
        newer = None if before is None else found[0].row.id if found else before - 1
        return RunsPage(found[:size], newer, found[size - 1].row.id if found[size:] else None)

    def _find(
        self, session: Session, within: ColumnElement[bool], most: int, newest_first: bool = True
    ) -> list[RunSummary]:
        where = [RunRow.repository_id == self.repository_id, within]
        if self.agent == BUILDS:
            is_build = RunRow.request["from_spec"].as_boolean()
            where.append(or_(is_build, RunRow.agent.startswith("issue-")))
        elif self.agent:
            where.append(RunRow.agent == self.agent)
        if self.outcome:
            where.append(having(self.outcome))
        return summaries(session, *where, most=most, newest_first=newest_first)


@dataclass(frozen=True)
class RunsPage:
    runs: list[RunSummary]  # newest first
    newer: int | None  # the `after` of the previous page
    older: int | None  # the `before` of the next page


def start(service: Service, repository_id: int, agent: str, who: str) -> int:
    """Returns the run's id. A second click returns the same run."""
    request = Request(agent=options.agent(agent), sender=who)
    reply_to = ReplyTarget(name=f"request-{uuid.uuid4()}", agent=request.agent)
    with service.store.write() as session:
        own = RunRow.repository_id == repository_id, RunRow.agent == request.agent
        for newest in summaries(session, *own, most=1):
            if newest.is_live:
                return newest.row.id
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
