"""Whose turn it is, so that one busy repository can't starve the others."""

import time
from collections import Counter
from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from .. import leases
from ..tables import MemoRow, RunRow, TicketRow
from . import tickets

SERVED = "turns/served"  # only a memo: without it, the oldest run goes first
PATIENCE = 20  # seconds that a run waits for a free worker before another makes room


def fairest_first(session: Session, run_ids: Collection[int]) -> list[RunRow]:
    """Repositories with the fewest runs going, then those that had a turn longest ago."""
    rows = session.scalars(select(RunRow).where(RunRow.id.in_(run_ids))).all()
    going = running(session)
    rank = {id: (going[id], _served_at(session, id)) for id in {r.repository_id for r in rows}}
    return sorted(rows, key=lambda row: (rank[row.repository_id], row.id))


def record_turn(session: Session, repository_id: int) -> None:
    MemoRow.put(session, repository_id, SERVED, {"at": time.time()})


def crowds_out(session: Session, repository_id: int) -> bool:
    """Whether a repository that has long been waiting has at least two runs fewer going."""
    going = running(session)
    if going[repository_id] < 2:
        return False
    overdue = TicketRow.run_id.in_(tickets.due(session)), TicketRow.due_at < time.time() - PATIENCE
    waiting = session.scalars(select(RunRow.repository_id).join(TicketRow).where(*overdue))
    return any(going[other] + 2 <= going[repository_id] for other in waiting)


def running(session: Session) -> Counter[int]:
    """How many runs each repository has on a living worker."""
    queued = select(RunRow.repository_id, RunRow.agent).join(TicketRow).where(TicketRow.is_open())
    agents = {(id, agent.lower()) for id, agent in session.execute(queued)}
    return Counter(id for id, agent in agents if leases.is_held(session, id, agent))


def _served_at(session: Session, repository_id: int) -> float:
    return float((MemoRow.get(session, repository_id, SERVED) or {}).get("at", 0))
