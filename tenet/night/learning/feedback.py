"""Updating a run's tuples when people merge, close or revert its branch."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...publish.commits import contains_change
from ...store import offers, runs
from ...store.offers import Offer, OfferState
from ...store.tables import RunRow, TicketRow
from ..backend import NightBackend
from .mining import amend_tuples, decide_unconfirmed, mine_runs
from .queries import tally_of
from .tuples import BranchStatus

# How many of the newest runs with each status are still watched.
WATCHED = {BranchStatus.OFFERED: 100, BranchStatus.CLOSED: 20, BranchStatus.MERGED: 20}


@dataclass(frozen=True)
class _Delivered:
    run_id: int
    status: BranchStatus
    agent: str
    branch: str
    base: str
    head: str
    problem: str | None  # why the service could not publish it; None for a run of the CLI


def record_decision(
    session: Session, repository_id: int, heads: Collection[str], status: BranchStatus
) -> None:
    """Record that the pull request with these commits was merged, closed or reopened."""
    mine_runs(session, repository_id)
    unmerged = [r for r in _watched(session, repository_id) if r.status is not BranchStatus.MERGED]
    ids = {run.run_id for run in unmerged if run.head in heads}
    # A gain that was held back at first is in the pull request under other commit ids.
    for _, held in _by_offer(session, repository_id, unmerged):
        ids |= set(held) if ids.intersection(held) else set()
    _amend(session, sorted(ids), status)


def follow_offers(session: Session, repository_id: int) -> None:
    """Give the runs of an offer that has ended its status, also where no webhook told of that."""
    waiting = [r for r in _watched(session, repository_id) if r.status is BranchStatus.OFFERED]
    for offer, ids in _by_offer(session, repository_id, waiting):
        if offer.state is OfferState.MERGED:
            _amend(session, ids, BranchStatus.MERGED, is_news=offer.run_id in ids)
        elif offer.state not in offers.LIVE:
            _amend(session, ids, BranchStatus.CLOSED if offer.number else BranchStatus.WITHHELD)


def _by_offer(
    session: Session, repository_id: int, delivered: list[_Delivered]
) -> Iterator[tuple[Offer, list[int]]]:
    for agent in {run.agent for run in delivered}:
        known = offers.find(session, repository_id, list(OfferState), agent)
        own = [run for run in delivered if run.agent == agent and run.problem is not None]
        holders = [(offers.holding(known, run.run_id), run) for run in own]
        for offer in known:
            # Only `observe` can tell whether a gain whose push failed was part of a later merge.
            is_merged = offer.state is OfferState.MERGED
            if ids := [
                r.run_id for o, r in holders if o is offer and not (r.problem and is_merged)
            ]:
                yield offer, ids


def observe(backend: NightBackend) -> int:
    """Detect merges and reverts on the default branch. Returns how many statuses changed."""
    with backend.store.write() as session:
        follow_offers(session, backend.repository_id)
        watched = _watched(session, backend.repository_id)
    found: dict[tuple[str, BranchStatus], list[int]] = defaultdict(list)
    for run in watched:
        if status := _new_status(backend, run):
            found[run.branch, status].append(run.run_id)
    for (_, status), run_ids in found.items():
        with backend.store.write() as session:
            _amend(session, run_ids, status)
    return len(found)


def _watched(session: Session, repository_id: int) -> list[_Delivered]:
    results = select(RunRow.id, RunRow.agent, RunRow.result, TicketRow.problem).outerjoin(TicketRow)
    newest = results.where(RunRow.repository_id == repository_id).order_by(RunRow.id.desc())
    return [
        _Delivered(id, status, agent, it["branch"], it["base"], it["head"], problem)
        for status, most in WATCHED.items()
        for id, agent, it, problem in session.execute(
            newest.where(RunRow.fate == status).limit(most)
        )
        if it
    ]


def _new_status(backend: NightBackend, run: _Delivered) -> BranchStatus | None:
    mirror, today = backend.mirror, backend.base
    if not mirror.resolve(run.base):
        return None
    if not mirror.resolve(run.head):
        with backend.store.read() as session:
            mirror.unbundle(runs.bundles_of(session, run.run_id))
    if run.status is BranchStatus.MERGED:
        return BranchStatus.REVERTED if contains_change(mirror, today, run.head, run.base) else None
    arrived = today != run.base and (
        mirror.is_ancestor(run.head, today) or contains_change(mirror, today, run.base, run.head)
    )
    if arrived:
        return BranchStatus.MERGED
    # A change that conflicts (None) may have been squashed and then edited, so it stays undecided.
    if arrived is False and run.status is BranchStatus.OFFERED and backend.is_dropped(run.branch):
        return BranchStatus.CLOSED
    return None


def _amend(
    session: Session, run_ids: list[int], status: BranchStatus, is_news: bool = True
) -> None:
    """The runs share one pull request, so its merge counts once."""
    changed = [run for id in run_ids if (run := session.get_one(RunRow, id)).fate != status]
    for run in changed:
        run.fate = status
        amend_tuples(session, run, status)
        decide_unconfirmed(session, run, status)
    if changed and is_news and status is BranchStatus.MERGED:
        tally_of(session, changed[0]).merged += 1
