"""Keeping the database small. Verdicts, figures and kept commits stay for ever."""

import time

from sqlalchemy import Text, cast, delete, func, select, update

from .database import Store
from .tables import MemoRow, RoundRow, RunRow, RunStatus

KEPT_DAYS = 180
BATCH = 50  # to a transaction, so that the webhook never waits long


def prune(store: Store, quota_bytes: float) -> int:
    """Clear transcripts and diffs that are old or over the quota. Returns the number of rounds."""
    before = time.time() - KEPT_DAYS * 86_400
    surplus = _surplus(store, quota_bytes, before)
    for start in range(0, len(surplus), BATCH):
        with store.write() as session:
            for run_id, number in surplus[start : start + BATCH]:
                row = update(RoundRow).filter_by(run_id=run_id, number=number)
                session.execute(row.values(transcript=[], diff=""))
    with store.write() as session:
        session.execute(delete(MemoRow).where(MemoRow.updated_at < before))
    return len(surplus)


def _surplus(store: Store, room: float, before: float) -> list[tuple[int, int]]:
    size = func.length(cast(RoundRow.transcript, Text)) + func.length(RoundRow.diff) - len("[]")
    newest_first = (
        select(RoundRow.run_id, RoundRow.number, RoundRow.created_at, size)
        .join(RunRow)
        .where(RunRow.status == RunStatus.FINISHED, size > 0)
        .order_by(RoundRow.run_id.desc(), RoundRow.number.desc())
    )
    surplus = []
    with store.read() as session:
        for run_id, number, at, used in session.execute(newest_first):
            if (room := room - used) < 0 or at < before:
                surplus.append((run_id, number))
    return surplus
