"""What Tenet has tried on a pull request without being asked, which bounds what that can cost.

It is counted from the stored runs, so a crash or a redelivered event can't reset it.
"""

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from ..records import Action
from .tables import ChargeRow, RoundRow, RunRow

MOST_ATTEMPTS = {Action.FIX: 2, Action.REBASE: 3}  # rounds of the coder, for each pull request


def attempts_left(session: Session, repository_id: int, pull: int, action: Action) -> int:
    """A run that paid for a request counts even if it ended before its first round did."""
    rounds = select(func.count()).where(RoundRow.run_id == RunRow.id).scalar_subquery()
    paid = exists().where(ChargeRow.run_id == RunRow.id)
    query = select(rounds, paid).select_from(RunRow).filter_by(repository_id=repository_id)
    query = query.where(
        RunRow.request["steer", "pull"].as_integer() == pull,
        RunRow.request["steer", "action"].as_string() == action.value,
        RunRow.request["sender"].as_string() == "",
    )
    used = sum(max(played, int(was_paid)) for played, was_paid in session.execute(query))
    return MOST_ATTEMPTS[action] - used


def fix_was_tried(session: Session, repository_id: int, pull: int, head: str) -> bool:
    query = select(RunRow.id).where(
        RunRow.repository_id == repository_id,
        RunRow.request["steer", "pull"].as_integer() == pull,
        RunRow.request["steer", "action"].as_string() == Action.FIX.value,
        RunRow.request["steer", "head"].as_string() == head,
    )
    return session.scalar(query.limit(1)) is not None
