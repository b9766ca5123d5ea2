"""The issues that are labelled `tenet/backlog`, as requests to build them."""

from collections.abc import Iterator

from sqlalchemy.orm import Session

from ...errors import ConfigError
from ...github import issues
from ...github.client import Repo
from ...github.issues import Issue
from ...github.writes.labels import BACKLOG, Label
from ...night.backend import NightBackend
from ...night.backlog import UNRANKED
from ...night.nights import BacklogBuild, Night
from ...records import Request
from ...store.tables import ApprovedIssueRow
from ..issue_requests import build_request


def remember(session: Session, repository_id: int, issue: Issue, writer: str) -> None:
    """Keep the text that the writer approved, since its author may edit it before tonight."""
    row = ApprovedIssueRow(repository_id=repository_id, number=issue.number, approver=writer)
    row.title, row.body = issue.title, issue.body or ""
    session.merge(row)


def labelled(backend: NightBackend, repo: Repo, night: Night) -> Iterator[BacklogBuild]:
    """Sorted by P0 to P3, then by age. Issues that already have a stage label are skipped."""
    listed = issues.listed(repo, labels=[BACKLOG], state="open")
    waiting = [each for each in listed if not (each.pull_request or each.label_keys & set(Label))]
    for issue in sorted(waiting, key=lambda issue: (_order(issue), issue.number)):
        name = f"Issue {issue.number}"
        try:
            request = _request(backend, repo, issue)
        except ConfigError as error:
            night.skipped[name] = str(error)
        else:
            yield BacklogBuild(name=name, order=_order(issue), request=request)


def _order(issue: Issue) -> tuple[int, str]:
    ranks = (rank for rank in range(UNRANKED) if f"p{rank}" in issue.label_keys)
    return next(ranks, UNRANKED), issue.created_at


def _request(backend: NightBackend, repo: Repo, issue: Issue) -> Request:
    """Build the request only from text that a writer wrote, or saw when adding the label."""
    added = [each for each in issues.labelings(repo, issue.number) if each.label.key == BACKLOG]
    if not (added and (actor := added[-1].actor) and repo.may_write(actor.login)):
        raise ConfigError(f"{BACKLOG} was not added by someone with write access")
    if not issue.by_writer(repo):
        with backend.store.read() as session:
            seen = session.get(ApprovedIssueRow, (backend.repository_id, issue.number))
        if seen and seen.approver == actor.login:
            issue = issue.model_copy(update={"title": seen.title, "body": seen.body})
        elif issue.changed_since(added[-1].created_at):
            raise ConfigError(
                f"its author may have edited it since; remove {BACKLOG} and add it again"
            )
    return build_request(repo, issue, actor.login)
