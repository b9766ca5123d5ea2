"""What an agent offers for review, from a gain that waits to a pull request's end."""

import re
from collections.abc import Sequence
from enum import StrEnum

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from ..records import Record
from .tables import OfferRow, RepositoryRow

REMEMBERED = 50  # closed pull requests of one agent


class OfferState(StrEnum):
    SMALL = "small"  # not pushed: it waits to grow
    READY = "ready"  # not pushed: it waits for its turn
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"  # by a person
    WITHDRAWN = "withdrawn"  # by Tenet


LIVE = (OfferState.SMALL, OfferState.READY, OfferState.OPEN)


class Offer(Record):
    id: int | None = None
    agent: str
    branch: str
    state: OfferState
    run_id: int  # the run that measured it last
    base: str
    base_branch: str = ""
    head: str  # what was measured
    tip: str = ""  # what was pushed
    number: int | None = None
    after: int = 0  # pull requests up to this number are its branch's earlier ones
    issue: int | None = None
    task: str = ""
    scheduled: bool = False
    outsider: bool = False  # someone without write access wrote part of the task
    held: bool = False
    draft: bool = False  # for a reason other than the hold
    rounds: int = 0  # how many all of its runs have played
    numbers: dict[str, int] = Field(default={})  # each commit's round, by its fingerprint
    subjects: tuple[str, ...] = ()
    patches: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    taken_by: int | None = None  # the last run that built on it
    tried: str = ""  # the commits of Tenet's last automatic rebase, which is not repeated
    to_delete: str = ""  # the commit that was merged, until its branch has been dealt with


def save(session: Session, repository_id: int, offer: Offer) -> None:
    fields = {"agent": offer.agent.lower(), "state": offer.state}
    record = offer.model_dump(mode="json")
    session.merge(OfferRow(id=offer.id, repository_id=repository_id, record=record, **fields))


def amend(session: Session, offer: Offer, **changes: object) -> Offer:
    """Change only these fields, whatever a run has saved since the offer was read."""
    row = session.get_one(OfferRow, offer.id)
    save(session, row.repository_id, changed := of_row(row).replace(**changes))
    return changed


def find(
    session: Session, repository_id: int, states: Sequence[OfferState], agent: str | None = None
) -> list[Offer]:
    """Newest first."""
    query = select(OfferRow).filter_by(repository_id=repository_id)
    query = query.where(OfferRow.state.in_(states)).order_by(OfferRow.id.desc())
    if agent is not None:
        query = query.filter_by(agent=agent.lower()).limit(REMEMBERED)
    return list(map(of_row, session.scalars(query)))


def live(session: Session, repository_id: int, agent: str) -> Offer | None:
    return next(iter(find(session, repository_id, LIVE, agent)), None)


def of_pull(session: Session, repository_id: int, branch: str, number: int) -> Offer | None:
    """The offer behind a pull request, whose number Tenet may not have stored yet."""
    name = branch.removeprefix("tenet/")
    for agent in {name, re.sub(r"--\d+$", "", name)}:
        for offer in find(session, repository_id, list(OfferState), agent):
            is_pushed = offer.branch == branch and offer.tip
            if is_pushed and offer.after < number and offer.number in (None, number):
                return offer
    return None


def holding(found: Sequence[Offer], run_id: int) -> Offer | None:
    """Of what `find` lists for an agent, the offer with this run's gain.

    An agent's offers follow one another, and each knows only the last run that added to it.
    """
    later = [offer for offer in found if offer.run_id >= run_id]
    return later[-1] if 0 < len(later) < REMEMBERED else None


def with_branch_to_delete(session: Session, repository_id: int) -> list[Offer]:
    query = select(OfferRow).filter_by(repository_id=repository_id, state=OfferState.MERGED)
    query = query.where(OfferRow.record["to_delete"].as_string() != "")
    return list(map(of_row, session.scalars(query)))


def scheduled_open(session: Session, repository_id: int) -> int:
    return sum(offer.scheduled for offer in find(session, repository_id, [OfferState.OPEN]))


def repositories(session: Session) -> set[int]:
    """The app's repositories with a live offer. A checkout has offers too, from `--pr`."""
    served = select(RepositoryRow.id).where(RepositoryRow.installation_id.is_not(None))
    live = select(OfferRow.repository_id).where(OfferRow.state.in_(LIVE))
    return set(session.scalars(live.where(OfferRow.repository_id.in_(served))))


def of_row(row: OfferRow) -> Offer:
    return Offer.model_validate(row.record).replace(id=row.id)
