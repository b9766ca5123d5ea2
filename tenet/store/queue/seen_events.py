"""The events that Tenet has seen, so that a webhook and the reconciler never both act on one."""

import time

from sqlalchemy.orm import Session

from ..tables import SeenEventRow, StateRow

SLACK = 60  # seconds between two clocks, or two reports of one event
WATCHED = "events/watched"


def begin_watching(session: Session, repository_id: int) -> None:
    """Events from before Tenet knew the repository start no work."""
    StateRow.put(session, repository_id, WATCHED, {"began": time.time(), "until": time.time()})


def is_new(session: Session, repository_id: int, event: str, at: float) -> bool:
    """Whether it happened after the last one of its name that was seen."""
    seen = session.get(SeenEventRow, (repository_id, event))
    return seen is None or seen.at < at - SLACK


def claim(session: Session, repository_id: int, event: str, at: float, reconciled: bool) -> bool:
    """Note an event, and say whether to act on it. `reconciled` if no webhook brought it."""
    row = SeenEventRow(repository_id=repository_id, name=event, at=at, reconciled=reconciled)
    if reconciled:
        if new := is_new(session, repository_id, event, at):
            session.merge(row)
        return new
    seen = session.get(SeenEventRow, (repository_id, event))
    # Two webhooks are two events, however close. Only the reconciler can have been first.
    handled = seen is not None and seen.reconciled and at <= seen.at + SLACK
    row.at = time.time()
    session.merge(row)
    return not handled
