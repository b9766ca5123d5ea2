"""Labels and closed pull requests for which GitHub has no delivery, not even a failed one.

Each is turned into the delivery that should have come, so the usual trigger handles it.
"""

import logging
import time
from datetime import UTC, datetime

from pydantic_core import to_json

from ...github import issues
from ...github.issues import Issue, Labeling
from ...github.writes.labels import Label, Stage, starts_run
from ...github.writes.pull import PullRequest
from ...github.writes.reply_target import ReplyTarget
from ...store.queue import outbox, seen_events
from ...store.tables import StateRow
from ..repos.served import ServedRepo
from ..triggers.reply import RECONCILED
from .missed_deliveries import accept

EDITED = "Tenet missed the label {}, and the issue has changed since. Remove it and add it again."
log = logging.getLogger(__name__)


def reconcile(served: ServedRepo) -> None:
    """Check the issues and pull requests that have changed since the last check."""
    now = time.time()
    watched = served.query(StateRow.get, seen_events.WATCHED) or {"began": now, "until": now}
    since = datetime.fromtimestamp(watched["until"] - seen_events.SLACK, UTC)
    for issue in issues.listed(served.repo, state="all", since=since):
        if issue.pull_request and not issue.is_open:
            _report_closed(served, issue)
        elif issue.is_open and not issue.pull_request:
            _correct_stage(served, issue)
            for labeling in _unanswered(served, issue):
                if labeling.created_at.timestamp() >= int(watched["began"]):
                    _report_label(served, issue, labeling)
    with served.service.store.write() as session:
        StateRow.put(session, served.id, seen_events.WATCHED, watched | {"until": now})
        outbox.retry_given_up(session, served.id)  # GitHub is answering


def _report_closed(served: ServedRepo, closed: Issue) -> None:
    number, at = closed.number, closed.closed_at.timestamp() if closed.closed_at else 0
    ours = served.query(outbox.sent_to, PullRequest.__name__, number)
    is_new = served.query(seen_events.is_new, f"closed/{number}", at)
    if ours and is_new:
        pull = served.repo.github.get_pull(number).raw_data
        sender = pull["merged_by"] or {"login": "Somebody"}
        name = f"{number}-{at:.0f}"
        _deliver(served, "pull_request", name, action="closed", pull_request=pull, sender=sender)


def _correct_stage(served: ServedRepo, issue: Issue) -> None:
    """An issue must not stay in progress after its run has ended."""
    if Label.IN_PROGRESS in issue.label_keys:
        shown = Stage(issue=issue.number, label=Label.IN_PROGRESS)
        with served.service.store.write() as session:
            outbox.resend_if_different(session, served.id, shown)


def _unanswered(served: ServedRepo, issue: Issue) -> list[Labeling]:
    """The labels that ask for a run, and that were added after the issue's last run began."""
    if not (asking := set(filter(starts_run, issue.label_keys))):
        return []
    found: dict[str, Labeling] = {}
    for labeling in issues.labelings(served.repo, issue.number):
        if labeling.label.key == Label.IN_PROGRESS:  # true even with a database from a backup
            found.clear()
        elif labeling.actor and labeling.label.key in asking:
            found[labeling.label.key] = labeling
    return list(found.values())


def _report_label(served: ServedRepo, issue: Issue, labeling: Labeling) -> None:
    label, at = labeling.label, labeling.created_at
    if not served.query(seen_events.is_new, f"label/{issue.number}/{label.key}", at.timestamp()):
        return
    # The task must be the text that the writer saw, so the issue must be unchanged since.
    if issue.changed_since(at) and not issue.by_writer(served.repo):
        reply_to = ReplyTarget(name=f"missed-{labeling.id}", issue=issue.number)
        with served.service.store.write() as session:
            outbox.put(session, served.id, [reply_to.declined(EDITED.format(label.key))])
        return
    then, name = issue.model_copy(update={"updated_at": at}), str(labeling.id)
    _deliver(
        served, "issues", name, action="labeled", issue=then, label=label, sender=labeling.actor
    )


def _deliver(served: ServedRepo, event: str, name: str, **payload: object) -> None:
    guid = f"{RECONCILED}{served.id}-{name}"
    payload["installation"] = {"id": served.row.installation_id}
    payload["repository"] = {"id": served.row.github_id, "full_name": served.row.name}
    if accept(served.service, guid, event, to_json(payload)):
        log.info("found an event of %s that no delivery told", event, extra={"delivery": guid})
