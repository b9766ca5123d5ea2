"""The events that Tenet has seen, so that a webhook and the reconciler never both act on one."""

import time

from sqlalchemy.orm import Session

from .. import memos

SLACK = 60  # seconds between two clocks, or two reports of one event
KEY = "facts/{}"
WATCHED = KEY.format("watched")


def begin_watching(session: Session, repository_id: int) -> None:
    """What happened before Tenet knew a repository asks nothing of it."""
    memos.put(session, repository_id, WATCHED, {"began": time.time(), "until": time.time()})


def is_new(session: Session, repository_id: int, event: str, at: float) -> bool:
    """Whether it happened after the last one of its name that was seen."""
    seen = memos.get(session, repository_id, KEY.format(event))
    return seen is None or seen["at"] < at - SLACK


def claim(session: Session, repository_id: int, event: str, at: float, reconciled: bool) -> bool:
    """Note an event, and say whether to act on it. `reconciled` if no webhook brought it."""
    key = KEY.format(event)
    if reconciled:
        if new := is_new(session, repository_id, event, at):
            memos.put(session, repository_id, key, {"at": at, "reconciled": True})
        return new
    seen = memos.get(session, repository_id, key)
    memos.put(session, repository_id, key, {"at": time.time(), "reconciled": False})
    # Two webhooks are two events, however close. Only the reconciler can have been first.
    return not (seen and seen["reconciled"] and at <= seen["at"] + SLACK)
