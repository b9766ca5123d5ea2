"""Catching up with what happened on GitHub while no webhook arrived.

GitHub keeps a failed delivery for three days and never resends it, so Tenet fetches it. Where
there is no delivery at all, Tenet reads the labels and closed pull requests themselves.
"""

import json
import logging
import time
from contextlib import suppress
from datetime import UTC, datetime
from itertools import takewhile

from pydantic import BaseModel
from pydantic_core import to_json
from redis import RedisError
from sqlalchemy import select

from ..github import issues, pulls
from ..github.client import Api, Refused
from ..github.issues import Issue, Labeling
from ..github.writes.labels import Label, Stage, starts_run
from ..github.writes.pull import PullRequest
from ..github.writes.replies import ReplyTarget
from ..store import setup_pull
from ..store.queue import deliveries, outbox
from ..store.tables import DeliveryRow, StateRow
from . import dashboard
from .context import Service
from .queues import EVENT
from .repos import recheck
from .repos.served import ServedRepo
from .triggers import TRIGGERS
from .triggers.base import RECONCILED

DELIVERIES_PATH = "/app/hook/deliveries"
LAST_CHECK_KEY = "tenet:missed:seen"  # if Redis loses it, the whole list is read again
HISTORY_SECONDS = 3 * 86_400
LAG_SECONDS = 3600  # GitHub may list a delivery late
EDITED = "Tenet missed the label {}, and the issue has changed since. Remove it and add it again."

log = logging.getLogger(__name__)


class ListedDelivery(BaseModel):
    id: int
    guid: str
    event: str
    status_code: int
    delivered_at: datetime


def fetch_missed(service: Service) -> None:
    """Fetch failed deliveries. Unlike a redelivery, this works while the webhook is down."""
    began, since = time.time(), _last_check(service) - LAG_SECONDS
    listed = map(
        ListedDelivery.model_validate, service.app().api().pages(DELIVERIES_PATH, status="failure")
    )
    recent = list(takewhile(lambda each: each.delivered_at.timestamp() >= since, listed))
    events = {kind.event for kind in TRIGGERS}
    for each in reversed(recent):
        if each.event in events and not 200 <= each.status_code < 300:
            with service.store.read() as session:
                known = session.scalar(select(DeliveryRow.id).filter_by(guid=each.guid))
            if not known:
                _fetch(service, service.app().api(), each)
    with suppress(RedisError):
        service.queues.redis.set(LAST_CHECK_KEY, began)


def accept(service: Service, guid: str, event: str, body: bytes) -> bool:
    """Store a delivery, then enqueue it. False for a repeat."""
    if (delivery_id := deliveries.add(service.store, guid, event, body)) is not None:
        service.queues.enqueue(EVENT, delivery_id)
    return delivery_id is not None


def _fetch(service: Service, api: Api, listed: ListedDelivery) -> None:
    try:
        payload = api.get(f"{DELIVERIES_PATH}/{listed.id}")["request"]["payload"]
    except Refused as refusal:  # it has just expired
        log.warning("a missed delivery is gone: %s", refusal, extra={"delivery": listed.guid})
        return
    if accept(service, listed.guid, listed.event, json.dumps(payload).encode()):
        log.info("fetched a missed %s delivery", listed.event, extra={"delivery": listed.guid})


def _last_check(service: Service) -> float:
    oldest = time.time() - HISTORY_SECONDS
    with suppress(RedisError):
        return max(oldest, float(service.queues.redis.get(LAST_CHECK_KEY) or 0))
    return oldest


def reconcile(served: ServedRepo) -> None:
    """Check the issues and pull requests that have changed since the last check."""
    now = time.time()
    watched = served.query(StateRow.get, deliveries.WATCHED) or {"began": now, "until": now}
    since = datetime.fromtimestamp(watched["until"] - deliveries.SLACK, UTC)
    for issue in issues.listed(served.repo, state="all", since=since):
        if issue.pull_request and not issue.is_open:
            _report_closed(served, issue)
        elif issue.is_open and not issue.pull_request:
            _correct_stage(served, issue)
            for labeling in _unanswered(served, issue):
                if labeling.created_at.timestamp() >= int(watched["began"]):
                    _report_label(served, issue, labeling)
    with served.service.store.write() as session:
        StateRow.put(session, served.id, deliveries.WATCHED, watched | {"until": now})
        outbox.retry_given_up(session, served.id)  # GitHub is answering
    if number := served.query(setup_pull.unnoticed):
        pull = pulls.pull(served.repo, number)
        with served.store.write() as session:
            recheck.after_setup_pull(session, served.id, pull)
    dashboard.reconcile(served)


def _report_closed(served: ServedRepo, closed: Issue) -> None:
    number, at = closed.number, closed.closed_at.timestamp() if closed.closed_at else 0
    ours = served.query(outbox.sent_to, PullRequest.__name__, number)
    is_new = served.query(deliveries.is_new_event, f"closed/{number}", at)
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
        if labeling.label.key == Label.IN_PROGRESS:  # a run began, even if SQL has lost it
            found.clear()
        elif labeling.actor and labeling.label.key in asking:
            found[labeling.label.key] = labeling
    return list(found.values())


def _report_label(served: ServedRepo, issue: Issue, labeling: Labeling) -> None:
    label, at = labeling.label, labeling.created_at
    if not served.query(
        deliveries.is_new_event, f"label/{issue.number}/{label.key}", at.timestamp()
    ):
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
        log.info("found a %s event for which no delivery came", event, extra={"delivery": guid})
