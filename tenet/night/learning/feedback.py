"""Updating a run's tuples when people merge, close or revert its branch."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...publish.commits import contains_change
from ...store import runs
from ...store.tables import RunRow, TupleRow
from ..backend import NightBackend
from .mining import mine_runs
from .queries import tally_of
from .tuples import BranchStatus, TrainingTuple

# How many of the newest runs with each status are still watched.
WATCHED = {BranchStatus.OFFERED: 100, BranchStatus.CLOSED: 20, BranchStatus.MERGED: 20}


@dataclass(frozen=True)
class _Delivered:
    run_id: int
    status: BranchStatus
    branch: str
    base: str
    head: str


def record_decision(
    session: Session, repository_id: int, heads: Collection[str], status: BranchStatus
) -> None:
    """Record that the pull request with these commits was merged, closed or reopened."""
    mine_runs(session, repository_id)
    unmerged = (r for r in _watched(session, repository_id) if r.status is not BranchStatus.MERGED)
    _amend(session, [run.run_id for run in unmerged if run.head in heads], status)


def observe(backend: NightBackend) -> int:
    """Detect merges and reverts on the default branch. Returns how many statuses changed."""
    with backend.store.read() as session:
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
    results = select(RunRow.id, RunRow.result).filter_by(repository_id=repository_id)
    newest = results.order_by(RunRow.id.desc())
    return [
        _Delivered(id, status, result["branch"], result["base"], result["head"])
        for status, most in WATCHED.items()
        for id, result in session.execute(newest.filter_by(fate=status).limit(most))
        if result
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


def _amend(session: Session, run_ids: list[int], status: BranchStatus) -> None:
    """The runs share one pull request, so its merge counts once."""
    changed = [run for id in run_ids if (run := session.get_one(RunRow, id)).fate != status]
    for run in changed:
        _amend_run(session, run, status)
    if changed and status is BranchStatus.MERGED:
        tally_of(session, changed[0]).merged += 1


def _amend_run(session: Session, run: RunRow, status: BranchStatus) -> None:
    run.fate = status
    tally = tally_of(session, run)
    own = select(TupleRow).filter_by(repository_id=run.repository_id, agent=run.agent)
    for row in session.scalars(own.filter_by(run_id=run.id)).all():
        if (was := TrainingTuple.model_validate(row.record)).kept:
            now = was.replace(fate=status)
            row.record = now.model_dump(mode="json")
            tally.gain += (was.delta or 0) * (now.won - was.won)
