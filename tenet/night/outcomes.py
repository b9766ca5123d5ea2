"""What became of a run. It is one SQL expression, so lists, filters and reports can't disagree."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, and_, bindparam, case, func, or_, select
from sqlalchemy.orm import Session, aliased

from ..records import AMENDMENTS, Action, Request, Result, StopReason
from ..stop import DEADLINE
from ..store import leases, offers
from ..store.offers import OfferState
from ..store.tables import LeaseRow, OfferRow, OutboxRow, RunRow, TicketRow
from .learning.tuples import BranchStatus


class RunOutcome(StrEnum):
    UNDER_WAY = "Under way"
    OPEN = "Open"
    MERGED = "Merged"
    CLOSED = "Closed"
    REVERTED = "Merged, then reverted"
    HELD = "Held back"
    UNPUBLISHED = "Not published"
    LOCAL = "On a local branch"
    NO_GAIN = "No gain"
    UNCHANGED = "No change made"  # by a revision or a repair
    OUT_OF_BUDGET = "Out of budget"
    OUT_OF_TIME = "Out of time"
    QUESTIONS = "Needs an answer"
    ANSWERED = "Answered"
    DONE = "Done"  # it was to play no rounds
    STOPPED = "Stopped"
    INTERRUPTED = "Interrupted"
    FAILED = "Failed"


DECIDED = {
    BranchStatus.MERGED: RunOutcome.MERGED,
    BranchStatus.CLOSED: RunOutcome.CLOSED,
    BranchStatus.REVERTED: RunOutcome.REVERTED,
    BranchStatus.WITHHELD: RunOutcome.UNPUBLISHED,
}
STANDING = (RunOutcome.OPEN, RunOutcome.MERGED, RunOutcome.HELD, RunOutcome.LOCAL)  # gains
ANSWERS = (Action.ASK, Action.SCORE, Action.CI, Action.SETUP)


def _text(field: Any) -> ColumnElement[str]:
    """A value in a JSON column. It is empty where there is none."""
    return func.coalesce(field.as_string(), "")


def _pull_of(ticket: Any, write: Any, repository_id: Any) -> ColumnElement[bool]:
    """Joins a ticket to the write that opens or updates its pull request."""
    key = "pull:" + ticket.reply_to["name"].as_string()
    return and_(write.repository_id == repository_id, write.key == key)


def _of_live_offer() -> ColumnElement[Any]:
    """A gain shares the state of the offer that holds it, which a later run may have extended."""
    ticket, write = aliased(TicketRow), aliased(OutboxRow)
    last_run = OfferRow.record["run_id"].as_integer()
    has_number = OfferRow.record["number"].as_integer().is_not(None)
    state = case(
        (OfferRow.state != OfferState.OPEN, RunOutcome.HELD),
        (or_(has_number, write.url != ""), RunOutcome.OPEN),
        (write.is_open(), RunOutcome.UNDER_WAY),
        else_=RunOutcome.UNPUBLISHED,
    )
    return (
        select(state)
        .select_from(OfferRow)
        .outerjoin(ticket, ticket.run_id == last_run)
        .outerjoin(write, _pull_of(ticket, write, OfferRow.repository_id))
        .where(OfferRow.repository_id == RunRow.repository_id, OfferRow.state.in_(offers.LIVE))
        .where(OfferRow.agent == func.lower(RunRow.agent), last_run >= RunRow.id)
        .correlate(RunRow)
        .limit(1)
        .scalar_subquery()
    )


def _of_gain() -> ColumnElement[Any]:
    local = case(
        (_text(RunRow.result["pull_request"]) != "", RunOutcome.OPEN),
        (_text(RunRow.result["publish_error"]) != "", RunOutcome.UNPUBLISHED),
        else_=RunOutcome.LOCAL,
    )
    without_offer = case(
        (OutboxRow.url != "", RunOutcome.OPEN),
        (OutboxRow.is_open(), RunOutcome.UNDER_WAY),
        else_=RunOutcome.UNPUBLISHED,
    )
    return case(
        (TicketRow.run_id.is_(None), local),
        (and_(TicketRow.problem != "", TicketRow.halt != ""), RunOutcome.STOPPED),
        (TicketRow.problem != "", RunOutcome.UNPUBLISHED),
        else_=func.coalesce(_of_live_offer(), without_offer),
    )


def _without_gain() -> ColumnElement[Any]:
    reason, action = _text(RunRow.result["stop_reason"]), _text(RunRow.request["steer", "action"])
    is_late = _text(RunRow.result["message"]).contains(DEADLINE)
    over = case((is_late, RunOutcome.OUT_OF_TIME), else_=RunOutcome.OUT_OF_BUDGET)
    return case(
        (_text(RunRow.result["questions", 0]) != "", RunOutcome.QUESTIONS),
        (reason == StopReason.CANCELLED, RunOutcome.STOPPED),
        (and_(TicketRow.problem != "", TicketRow.halt != ""), RunOutcome.STOPPED),
        (or_(reason == StopReason.ERROR, TicketRow.problem != ""), RunOutcome.FAILED),
        (reason == StopReason.BUDGET, over),
        (action.in_(ANSWERS), RunOutcome.ANSWERED),
        (and_(RunRow.plan.is_(None), reason == StopReason.ROUNDS), RunOutcome.DONE),
        (and_(action.in_(AMENDMENTS), OutboxRow.id.is_(None), _stays()), RunOutcome.UNCHANGED),
        else_=RunOutcome.NO_GAIN,
    )


def _stays() -> ColumnElement[bool]:
    """Whether an amendment left the pull request as it was, and did not withdraw it."""
    is_kept = _text(RunRow.result["withdrawal"]) == ""
    return and_(is_kept, _text(RunRow.request["steer", "action"]) != Action.DROP)


def _without_result() -> ColumnElement[Any]:
    """A run of the CLI is going while its process holds the agent's lease."""
    later = aliased(RunRow)
    same = later.repository_id == RunRow.repository_id, later.agent == RunRow.agent
    is_newest = ~select(later.id).where(*same, later.id > RunRow.id).correlate(RunRow).exists()
    is_held = LeaseRow.expires_at > bindparam("now", callable_=time.time)
    return case((and_(is_held, is_newest), RunOutcome.UNDER_WAY), else_=RunOutcome.INTERRUPTED)


OUTCOME = case(
    (TicketRow.is_open(), RunOutcome.UNDER_WAY),
    (RunRow.fate.in_(DECIDED), case(DECIDED, value=RunRow.fate)),
    (RunRow.result.is_(None), _without_result()),
    (_text(RunRow.result["branch"]) != "", _of_gain()),
    else_=_without_gain(),
)
ITS_LEASE = (
    LeaseRow.repository_id == RunRow.repository_id,
    LeaseRow.agent == func.lower(RunRow.agent),
)
RUNS = (
    select(RunRow, TicketRow, OutboxRow, LeaseRow, OUTCOME)
    .select_from(RunRow)
    .outerjoin(TicketRow)
    .outerjoin(OutboxRow, _pull_of(TicketRow, OutboxRow, RunRow.repository_id))
    .outerjoin(LeaseRow, and_(*ITS_LEASE))
)


@dataclass(frozen=True)
class RunSummary:
    row: RunRow
    ticket: TicketRow | None
    write: OutboxRow | None  # opens or updates its pull request
    is_held: bool  # a living process works on its agent
    outcome: RunOutcome

    @cached_property
    def request(self) -> Request:
        return Request.model_validate(self.row.request)

    @cached_property
    def result(self) -> Result | None:
        return Result.model_validate(self.row.result) if self.row.result else None

    @property
    def is_live(self) -> bool:
        return self.outcome is RunOutcome.UNDER_WAY

    @property
    def has_standing_gain(self) -> bool:
        return self.outcome in STANDING

    @property
    def pull_url(self) -> str:
        """Empty unless this run itself opened or updated a pull request."""
        if not (self.result and (self.result.branch or self.result.draft)):
            return ""
        return self.write.url if self.write else self.result.pull_request or ""

    @property
    def pull_number(self) -> int | None:
        number = self.pull_url.rpartition("/")[2]
        return int(number) if number.isdecimal() else None

    @property
    def cause(self) -> str:
        """Why it ended without a published gain, as far as that was recorded."""
        said = [work.problem for work in (self.ticket, self.write) if work]
        if result := self.result:
            said += [result.publish_error, *result.questions, result.message]
        return next(filter(None, said), "")


def having(outcome: RunOutcome) -> ColumnElement[bool]:
    """A condition for `summaries`. The fate, which is indexed, spares reading most results."""
    fates = [fate for fate, decided in DECIDED.items() if decided is outcome]
    may_be_gain = outcome in (*STANDING, RunOutcome.UNPUBLISHED, RunOutcome.UNDER_WAY)
    if outcome in (RunOutcome.MERGED, RunOutcome.CLOSED, RunOutcome.REVERTED):
        return RunRow.fate == fates[0]
    others = [BranchStatus.OFFERED] if may_be_gain else [""]
    others += [BranchStatus.OFFERED] if outcome is RunOutcome.STOPPED else []
    return and_(
        func.coalesce(RunRow.fate, others[0]).in_([*fates, *others]), OUTCOME.in_([outcome])
    )


def summaries(
    session: Session,
    *where: ColumnElement[bool],
    most: int | None = None,
    newest_first: bool = True,
) -> list[RunSummary]:
    query = RUNS.where(*where).order_by(RunRow.id.desc() if newest_first else RunRow.id)
    found = []
    for row, ticket, write, lease, outcome in session.execute(query.limit(most)):
        is_held = lease is not None and leases.is_live(lease)
        if outcome == RunOutcome.UNDER_WAY and not (ticket or is_held):  # its process just died
            outcome = RunOutcome.INTERRUPTED
        found.append(RunSummary(row, ticket, write, is_held, RunOutcome(outcome)))
    return found


def by_id(session: Session, ids: Sequence[int]) -> dict[int, RunSummary]:
    """Oldest first."""
    found = summaries(session, RunRow.id.in_(ids), newest_first=False) if ids else []
    return {run.row.id: run for run in found}
