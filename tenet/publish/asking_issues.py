"""Keeping the issues that asked for a pull request true to what became of it."""

from sqlalchemy.orm import Session

from ..github.writes.base import Write
from ..github.writes.labels import Stage
from ..github.writes.pull import PullRequest
from ..store.queue import outbox


def deliveries_to(session: Session, repository_id: int, number: int) -> list[PullRequest]:
    """The writes that opened and updated a pull request, oldest first."""
    payloads = outbox.sent_to(session, repository_id, PullRequest.__name__, number)
    return list(map(PullRequest.model_validate, payloads))


def comments(session: Session, repository_id: int, number: int, body: str) -> list[Write]:
    """Edits that replace each of Tenet's comments that announced the pull request on an issue."""
    targets = (each.reply_to for each in deliveries_to(session, repository_id, number))
    return [to.comment(to.issue, body) for to in targets if to and to.issue and not to.on_pull]


def told(session: Session, repository_id: int, number: int, body: str) -> list[Write]:
    """Those edits, and the removal of the label that says that a pull request awaits review."""
    issues = {each.issue for each in deliveries_to(session, repository_id, number)}
    stages = (Stage(issue=issue, label=None) for issue in issues if issue)
    return [*comments(session, repository_id, number, body), *stages]
