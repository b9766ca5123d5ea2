"""What people did with a run's branch amends its tuples."""

from collections import defaultdict
from collections.abc import Callable, Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...agents.branch import holds
from ...store import runs
from ...store.database import Store
from ...store.tables import RunRow, TupleRow
from ...workspace.mirror import Mirror
from .mining import lock, mine_runs, tally_of
from .tuples import BranchStatus, Tuple

# How many of the newest runs with each fate are still watched.
WATCHED = {BranchStatus.OFFERED: 100, BranchStatus.CLOSED: 20, BranchStatus.MERGED: 20}


def record_decision(
    session: Session, repository_id: int, heads: Collection[str], fate: BranchStatus
) -> None:
    """A pull request was merged or closed, which had offered these commits in turn."""
    mine_runs(session, repository_id)
    undecided = [run for run in _watched(session, repository_id) if run.fate != BranchStatus.MERGED]
    _amend(session, [run for run in undecided if _said(run, "head") in heads], fate)


def observe(
    store: Store,
    repository_id: int,
    mirror: Mirror,
    base: Callable[[], str],
    dropped: Callable[[str], bool],
) -> int:
    """Read fates from the default branch itself, whatever the kind of merge. Returns how many."""
    with store.read() as session:
        watched = _watched(session, repository_id)
    found: dict[tuple[str, BranchStatus], list[int]] = defaultdict(list)
    for run in watched:
        today = base()
        if _fetched(store, mirror, run) and (fate := _fate(mirror, run, today, dropped)):
            found[_said(run, "branch"), fate].append(run.id)
    for (_, fate), ids in found.items():
        with store.write() as session:
            lock(session, repository_id)
            _amend(session, [session.get_one(RunRow, id) for id in ids], fate)
    return len(found)


def _watched(session: Session, repository_id: int) -> list[RunRow]:
    newest = select(RunRow).filter_by(repository_id=repository_id).order_by(RunRow.id.desc())
    queries = (newest.filter_by(fate=fate).limit(most) for fate, most in WATCHED.items())
    return [run for query in queries for run in session.scalars(query)]


def _said(run: RunRow, key: str) -> str:
    return str((run.result or {})[key])


def _fetched(store: Store, mirror: Mirror, run: RunRow) -> bool:
    if not mirror.resolve(_said(run, "base")):
        return False
    if not mirror.resolve(_said(run, "head")):
        with store.read() as session:
            mirror.unbundle(runs.bundles_of(session, run.id))
    return True


def _fate(
    mirror: Mirror, run: RunRow, today: str, dropped: Callable[[str], bool]
) -> BranchStatus | None:
    base, head = _said(run, "base"), _said(run, "head")
    if run.fate == BranchStatus.MERGED:
        return BranchStatus.REVERTED if holds(mirror, today, head, base) else None
    arrived = today != base and (
        mirror.is_ancestor(head, today) or holds(mirror, today, base, head)
    )
    if arrived:
        return BranchStatus.MERGED
    # A change that conflicts may have been squashed and then edited, so it stays undecided.
    gone = arrived is False and run.fate == BranchStatus.OFFERED and dropped(_said(run, "branch"))
    return BranchStatus.CLOSED if gone else None


def _amend(session: Session, of_one_pull: list[RunRow], fate: BranchStatus) -> None:
    changed = [run for run in of_one_pull if run.fate != fate]
    for run in changed:
        run.fate, tally = fate, tally_of(session, run)
        rows = select(TupleRow).filter_by(
            repository_id=run.repository_id, agent=run.agent, run_id=run.id
        )
        for row in session.scalars(rows).all():
            if (was := Tuple.model_validate(row.record)).kept:
                now = was.model_copy(update={"fate": fate})
                row.record = now.model_dump(mode="json")
                tally.gain += (was.delta or 0) * (now.won - was.won)
    if changed and fate is BranchStatus.MERGED:
        tally_of(session, changed[0]).merged += 1
