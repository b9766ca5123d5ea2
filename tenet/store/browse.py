"""The pages' queries. Each uses an index and a limit, so it stays fast in a large database."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session, undefer

from ..records import Round
from .tables import RepositoryRow, RoundRow, RunRow


@dataclass(frozen=True)
class DatedRound:
    run_id: int
    at: float
    round: Round


def newest_runs(session: Session, repository_ids: Collection[int]) -> list[int]:
    """The id of each repository's newest run."""
    newest = select(func.max(RunRow.id)).where(RunRow.repository_id == RepositoryRow.id)
    query = select(newest.scalar_subquery()).where(RepositoryRow.id.in_(repository_ids))
    return [id for id in session.scalars(query) if id]


def latest_rounds(session: Session, repository_id: int, agent: str, most: int) -> list[DatedRound]:
    """Oldest first."""
    query = (
        select(RoundRow.run_id, RoundRow.created_at, RoundRow.record)
        .join(RunRow)
        .where(RunRow.repository_id == repository_id, RunRow.agent == agent)
        .order_by(RunRow.id.desc(), RoundRow.number.desc())
        .limit(most)
    )
    found = [
        DatedRound(id, at, Round.model_validate(record))
        for id, at, record in session.execute(query)
    ]
    return found[::-1]


def rounds_in_full(session: Session, run_id: int, first: int, most: int) -> list[RoundRow]:
    query = select(RoundRow).where(RoundRow.run_id == run_id, RoundRow.number >= first)
    query = query.options(undefer(RoundRow.diff), undefer(RoundRow.transcript))
    return list(session.scalars(query.order_by(RoundRow.number).limit(most)))


def rounds_done(session: Session, run_id: int) -> int:
    return session.scalar(select(func.max(RoundRow.number)).filter_by(run_id=run_id)) or 0
