"""What needs a person in a repository. It is read from SQL alone, so any page can show it.

The number of queries does not depend on the number of repositories, or of things to list.
"""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum

from sqlalchemy import ColumnElement, and_, or_, select
from sqlalchemy.orm import Session

from ..night.outcomes import RunOutcome, RunSummary, by_id, summaries
from ..night.report import LastNight, last_nights
from ..publish.scorecard import outcome
from ..records import StopReason, Withdrawal
from ..store import offers, setup_pull
from ..store.offers import Offer, OfferState
from ..store.setup_pull import SetupPull
from ..store.tables import OfferRow, RunRow, StateRow, TicketRow

CLOSED_ISSUES = "issues/closed"
MOST_LISTED = 30  # builds, and failures
FAILURES_LISTED_SECONDS = 7 * 86_400
FAILURES = (RunOutcome.FAILED, RunOutcome.UNPUBLISHED, RunOutcome.QUESTIONS)
NOT_REDONE = "Its pull request conflicted with the base, and the change could not be made again."


class HoldReason(StrEnum):
    SMALL = "small"
    TOO_MANY_OPEN = "too_many_open"
    RELEASED = "released"  # it only has to be measured again


@dataclass(frozen=True)
class PullToReview:
    number: int
    offer: Offer
    outcome: str
    url: str = ""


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


@dataclass
class Attention:
    pulls: list[PullToReview] = field(default_factory=list)
    gains: list[HeldGain] = field(default_factory=list)
    builds: list[StuckBuild] = field(default_factory=list)
    failures: list[RunSummary] = field(default_factory=list)  # that none of the above tells of
    setup: SetupPull | None = None  # if it is open
    night: LastNight | None = None  # if something went wrong in it

    def __bool__(self) -> bool:
        return bool(self.has_work or self.setup or self.failures or self.night)

    @property
    def has_work(self) -> bool:
        """Whether there is a gain to review or to release, or a build to answer or to retry."""
        return bool(self.pulls or self.gains or self.builds)

    @property
    def counts(self) -> Counter[str]:
        asking = sum(bool(build.questions) for build in self.builds)
        asking += sum(run.outcome is RunOutcome.QUESTIONS for run in self.failures)
        failed = len(self.builds) + len(self.failures) - asking + bool(self.night)
        pulls = len(self.pulls) + bool(self.setup)
        return Counter(pulls=pulls, asking=asking, failed=failed, held=len(self.gains))

    @staticmethod
    def totals(several: Iterable["Attention"]) -> Counter[str]:
        return sum((each.counts for each in several), Counter[str]())


def needs_attention(session: Session, repository_id: int) -> Attention:
    return attention_of(session, [repository_id])[repository_id]


def attention_of(session: Session, repository_ids: Collection[int]) -> dict[int, Attention]:
    found, since = {id: Attention() for id in repository_ids}, time.time() - FAILURES_LISTED_SECONDS
    closed, live = _closed_builds(session, repository_ids), _live_offers(session, repository_ids)
    measured = by_id(session, [offer.run_id for _, offer, _ in live])
    for id, offer, problem in live:
        _add_offer(found[id], offer, measured[offer.run_id], problem)
    taken = closed | {(id, offer.agent.lower()) for id, offer, _ in live}
    for run in _stuck_builds(session, repository_ids, taken):
        found[run.row.repository_id].builds.append(_stuck_build(run))
    for run in _failures(session, repository_ids, since, measured.keys()):
        if _agent_of(run) not in closed and not _is_told(found[run.row.repository_id], run):
            found[run.row.repository_id].failures.append(run)
    for id, night in last_nights(session, repository_ids).items():
        found[id].night = night if night.troubles and night.began >= since else None
    for id, pull in setup_pull.of_repositories(session, repository_ids).items():
        found[id].setup = pull if pull.is_open else None
    for each in found.values():
        each.builds, each.failures = each.builds[-MOST_LISTED:], each.failures[:MOST_LISTED]
    return found


def hold_reason(offer: Offer) -> HoldReason:
    if offer.state is OfferState.SMALL:
        return HoldReason.SMALL
    return HoldReason.TOO_MANY_OPEN if offer.scheduled else HoldReason.RELEASED


def note_issue(session: Session, repository_id: int, number: int, is_open: bool) -> None:
    """Record whether an issue is open. The build of a closed one needs nobody."""
    built = select(RunRow.id).filter_by(repository_id=repository_id, agent=f"issue-{number}")
    if session.scalar(built.limit(1)):
        stored = StateRow.get(session, repository_id, CLOSED_ISSUES) or {}
        others = set(stored.get("numbers", ())) - {number}
        closed = sorted(others if is_open else others | {number})
        StateRow.put(session, repository_id, CLOSED_ISSUES, {"numbers": closed})


def _closed_builds(session: Session, repository_ids: Collection[int]) -> set[tuple[int, str]]:
    query = select(StateRow).filter_by(key=CLOSED_ISSUES)
    rows = session.scalars(query.where(StateRow.repository_id.in_(repository_ids)))
    return {(row.repository_id, f"issue-{n}") for row in rows for n in row.value["numbers"]}


def _live_offers(session: Session, ids: Collection[int]) -> list[tuple[int, Offer, str]]:
    """Oldest first, each with its repository and the problem of its agent's newest later run."""
    later = select(TicketRow.problem).join(RunRow)
    later = later.where(
        RunRow.repository_id == OfferRow.repository_id,
        RunRow.agent == OfferRow.record["agent"].as_string(),
        RunRow.id > OfferRow.record["run_id"].as_integer(),
    )
    query = select(OfferRow, later.order_by(RunRow.id.desc()).limit(1).scalar_subquery())
    query = query.where(OfferRow.repository_id.in_(ids), OfferRow.state.in_(offers.LIVE))
    rows = sorted(session.execute(query), key=lambda found: found[0].id)
    return [(row.repository_id, offers.of_row(row), problem or "") for row, problem in rows]


def _add_offer(found: Attention, offer: Offer, run: RunSummary, problem: str) -> None:
    """A new pull request's number is in the outbox some time before it is in the offer."""
    gain = outcome(run.result) if run.result else ""
    # No webhook tells a checkout that its pull request has ended, so its offer may be out of date.
    is_open = run.ticket or run.outcome is RunOutcome.OPEN
    if offer.state is not OfferState.OPEN:
        found.gains.append(HeldGain(offer, gain, hold_reason(offer), problem))
    elif is_open and (number := offer.number or run.pull_number):
        found.pulls.append(PullToReview(number, offer, gain, run.pull_url))


def _newest_runs(
    session: Session, repository_ids: Collection[int], among: ColumnElement[bool]
) -> dict[tuple[int, str], int]:
    """By repository and agent. With GROUP BY, SQLite would read every run's index entry."""
    query = select(RunRow.id, RunRow.repository_id, RunRow.agent)
    rows = session.execute(query.where(RunRow.repository_id.in_(repository_ids), among))
    return {(repository_id, agent.lower()): id for id, repository_id, agent in sorted(rows)}


def _stuck_builds(
    session: Session, repository_ids: Collection[int], taken: set[tuple[int, str]]
) -> Iterator[RunSummary]:
    """The open issues whose newest run delivered nothing or lost the build, and was not stopped."""
    # Unlike LIKE, a range uses the index. Its ends have no hyphen, which collations order apart.
    newest = _newest_runs(session, repository_ids, RunRow.agent.between("issue", "issuf"))
    ids = [id for agent, id in newest.items() if agent not in taken]
    of_issue = RunRow.request["issue"].as_integer().is_not(None)
    lost = RunRow.result["withdrawal"].as_string() == Withdrawal.ATTEMPT_FAILED.value
    conditions = (
        RunRow.id.in_(ids),
        or_(and_(RunRow.request["from_spec"].as_boolean(), of_issue), lost),
        RunRow.result["stop_reason"].as_string() != StopReason.CANCELLED,
        TicketRow.due_at.is_(None),
        TicketRow.halt == "",
        or_(RunRow.result["branch"].as_string().is_(None), TicketRow.problem != ""),
    )
    for run in summaries(session, *conditions, newest_first=False):
        if run.row.agent.removeprefix("issue-").isdecimal():
            yield run


def _stuck_build(run: RunSummary) -> StuckBuild:
    assert run.result and run.ticket
    cause = run.ticket.problem or (NOT_REDONE if run.result.withdrawal else run.result.message)
    issue = int(run.row.agent.removeprefix("issue-"))
    return StuckBuild(issue, run.row.id, run.result.questions, cause)


def _failures(
    session: Session, repository_ids: Collection[int], since: float, offered: Collection[int]
) -> list[RunSummary]:
    """Each agent's newest run, if that is recent and failed, and each offer that was refused."""
    older = select(RunRow.id).where(RunRow.created_at < since).order_by(RunRow.id.desc())
    recent = RunRow.id > (session.scalar(older.limit(1)) or 0)
    ids = {*_newest_runs(session, repository_ids, recent).values(), *offered}
    return [run for run in summaries(session, RunRow.id.in_(ids)) if _has_failed(run)]


def _has_failed(run: RunSummary) -> bool:
    """Spending a budget on rounds is no failure. A budget that pays for none is one."""
    if run.outcome is RunOutcome.OUT_OF_BUDGET:
        return not (run.result and run.result.rounds)
    return run.outcome in FAILURES


def _is_told(found: Attention, run: RunSummary) -> bool:
    failed_gains = [gain.offer.agent for gain in found.gains if gain.problem]
    return run.row.agent in failed_gains or any(b.run_id == run.row.id for b in found.builds)


def _agent_of(run: RunSummary) -> tuple[int, str]:
    return run.row.repository_id, run.row.agent.lower()
