"""What needs a person in a repository. It is read from SQL alone, so any page can show it."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import func, or_, select
from sqlalchemy.orm import Session

from ..publish.scorecard import outcome
from ..records import Result, StopReason
from ..store import offers
from ..store.offers import Offer, OfferState
from ..store.queue import outbox, tickets
from ..store.tables import RunRow, StateRow, TicketRow

CLOSED_ISSUES = "issues/closed"
MOST_BUILDS = 30


class HoldReason(StrEnum):
    SMALL = "small"
    TOO_MANY_OPEN = "too_many_open"
    RELEASED = "released"  # it only has to be measured again


@dataclass(frozen=True)
class PullToReview:
    number: int
    offer: Offer
    outcome: str


@dataclass(frozen=True)
class HeldGain:
    offer: Offer
    outcome: str
    reason: HoldReason
    problem: str  # why the last attempt to open or extend it failed, if one did


@dataclass(frozen=True)
class StuckBuild:
    issue: int
    run_id: int
    questions: tuple[str, ...]  # none where it failed
    cause: str


@dataclass(frozen=True)
class Attention:
    pulls: list[PullToReview]
    gains: list[HeldGain]
    builds: list[StuckBuild]

    def __bool__(self) -> bool:
        return bool(self.pulls or self.gains or self.builds)


def needs_attention(session: Session, repository_id: int) -> Attention:
    live = offers.find(session, repository_id, offers.LIVE)[::-1]
    pulls = [
        PullToReview(number, offer, _outcome(session, offer))
        for offer in live
        if offer.state is OfferState.OPEN and (number := _number(session, repository_id, offer))
    ]
    gains = [_held(session, repository_id, o) for o in live if o.state is not OfferState.OPEN]
    taken = {offer.agent.lower() for offer in live} | busy_agents(session, repository_id)
    return Attention(pulls, gains, _stuck_builds(session, repository_id, taken))


def busy_agents(session: Session, repository_id: int) -> set[str]:
    """Those with a run that is queued or under way, in lower case."""
    return {asked.agent.lower() for asked in tickets.unfinished(session, repository_id).values()}


def note_issue(session: Session, repository_id: int, number: int, is_open: bool) -> None:
    """Record whether an issue is open. The build of a closed one needs nobody."""
    built = select(RunRow.id).filter_by(repository_id=repository_id, agent=f"issue-{number}")
    if session.scalar(built.limit(1)):
        others = set(_closed_issues(session, repository_id)) - {number}
        closed = sorted(others if is_open else others | {number})
        StateRow.put(session, repository_id, CLOSED_ISSUES, {"numbers": closed})


def _closed_issues(session: Session, repository_id: int) -> list[int]:
    return list((StateRow.get(session, repository_id, CLOSED_ISSUES) or {}).get("numbers", ()))


def _number(session: Session, repository_id: int, offer: Offer) -> int | None:
    """A new pull request's number is in the outbox some time before it is in the offer."""
    if offer.number or not (ticket := session.get(TicketRow, offer.run_id)):
        return offer.number
    sent = outbox.pull_request_for(session, repository_id, ticket)
    return sent.remote_id if sent else None


def _outcome(session: Session, offer: Offer) -> str:
    stored = session.scalar(select(RunRow.result).filter_by(id=offer.run_id))
    return outcome(Result.model_validate(stored)) if stored else ""


def _held(session: Session, repository_id: int, offer: Offer) -> HeldGain:
    if offer.state is OfferState.SMALL:
        reason = HoldReason.SMALL
    else:
        reason = HoldReason.TOO_MANY_OPEN if offer.scheduled else HoldReason.RELEASED
    later = select(TicketRow.problem).join(RunRow).where(RunRow.id > offer.run_id)
    later = later.where(RunRow.repository_id == repository_id, RunRow.agent == offer.agent)
    problem = session.scalar(later.order_by(RunRow.id.desc()).limit(1))
    return HeldGain(offer, _outcome(session, offer), reason, problem or "")


def _stuck_builds(session: Session, repository_id: int, taken: set[str]) -> list[StuckBuild]:
    """The open issues whose newest run is a build that delivered nothing, and was not stopped."""
    newest = select(func.max(RunRow.id)).filter_by(repository_id=repository_id)
    issue = RunRow.request["issue"].as_integer()
    query = (
        select(issue, RunRow.id, RunRow.result, TicketRow.problem)
        .join(TicketRow)
        .where(
            RunRow.id.in_(newest.group_by(RunRow.agent)),
            RunRow.agent.not_in(taken),
            RunRow.request["from_spec"].as_boolean(),
            issue.is_not(None),
            issue.not_in(_closed_issues(session, repository_id)),
            RunRow.result["stop_reason"].as_string() != StopReason.CANCELLED,
            TicketRow.halt == "",
            or_(RunRow.result["branch"].as_string().is_(None), TicketRow.problem != ""),
        )
    )
    found = []
    for number, run_id, stored, problem in session.execute(
        query.order_by(RunRow.id.desc()).limit(MOST_BUILDS)
    ):
        result = Result.model_validate(stored)
        found.append(StuckBuild(number, run_id, result.questions, problem or result.message))
    return found[::-1]
