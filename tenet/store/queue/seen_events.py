"""What Tenet has heard of, so that a webhook and the reconciler never both act on it."""

import time

from sqlalchemy.orm import Session

from .. import memos

SLACK = 60  # seconds between two clocks, or two reports of one event
WATCHED = "facts/watched"


def begin_watching(session: Session, repository_id: int) -> None:
    """What happened before Tenet knew a repository asks nothing of it."""
    memos.put(session, repository_id, WATCHED, {"began": time.time(), "until": time.time()})


def is_new(session: Session, repository_id: int, fact: str, at: float) -> bool:
    heard = memos.get(session, repository_id, f"facts/{fact}")
    return heard is None or heard["at"] < at - SLACK


def claim(session: Session, repository_id: int, fact: str, at: float, reconciled: bool) -> bool:
    """Whether to act on it. Two webhooks are two events, however close."""
    if reconciled and not is_new(session, repository_id, fact, at):
        return False
    heard = memos.get(session, repository_id, f"facts/{fact}")
    record = {"at": at if reconciled else time.time(), "reconciled": reconciled}
    memos.put(session, repository_id, f"facts/{fact}", record)
    return reconciled or not (heard and heard["reconciled"] and at <= heard["at"] + SLACK)
