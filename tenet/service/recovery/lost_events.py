"""Labels and pull requests as GitHub has them, for what no delivery told, not even a failed one."""

import json
import logging
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from ...github.app import Installed
from ...github.client import Repo
from ...github.writes.asker import Asker
from ...github.writes.labels import Label, Stage
from ...github.writes.pull import PullRequest
from ...store import memos
from ...store.queue import outbox, seen_events
from ..context import Service
from ..triggers.base import RECONCILED
from ..triggers.label import starts_run
from .missed_deliveries import accept

EDITED = "Tenet missed the label {}, and the issue has changed since. Remove it and add it again."
log = logging.getLogger(__name__)


@dataclass
class Drift:
    service: Service
    id: int
    where: Installed

    @cached_property
    def repo(self) -> Repo:
        return self.service.app().repo(self.where)

    def reconcile(self) -> None:
        with self.service.store.read() as session:
            watched = memos.get(session, self.id, seen_events.WATCHED)
        now = time.time()
        watched = watched or {"began": now, "until": now}
        since = datetime.fromtimestamp(watched["until"] - seen_events.SLACK, UTC)
        path = f"{self.repo.path}/issues"
        for raw in list(self.repo.api.pages(path, state="all", since=f"{since:%FT%TZ}")):
            if raw.get("pull_request"):
                self._pull(raw)
            elif raw["state"] == "open":
                self._issue(raw, watched["began"])
        with self.service.store.write() as session:
            memos.put(session, self.id, seen_events.WATCHED, watched | {"until": now})
            outbox.retry_given_up(session, self.id)  # GitHub is answering

    def _pull(self, raw: Any) -> None:
        if raw["state"] == "open":
            return
        number, at = raw["number"], _seconds(raw["closed_at"])
        with self.service.store.read() as session:
            ours = outbox.sent_to(session, self.id, PullRequest.__name__, number)
            if not (ours and seen_events.is_new(session, self.id, f"closed/{number}", at)):
                return
        pull = self.repo.api.get(f"{self.repo.path}/pulls/{number}")
        sender = pull["merged_by"] or {"login": "Somebody"}
        parts = {"action": "closed", "pull_request": pull, "sender": sender}
        self._deliver("pull_request", f"{number}-{at:.0f}", parts)

    def _issue(self, raw: Any, began: float) -> None:
        names = {label["name"].strip().lower() for label in raw["labels"]}
        if Label.IN_PROGRESS in names:
            with self.service.store.write() as session:
                outbox.resend_if_different(
                    session, self.id, Stage(issue=raw["number"], label=Label.IN_PROGRESS)
                )
        if not any(map(starts_run, names)):
            return
        unanswered: dict[str, Any] = {}
        for event in self.repo.api.pages(f"{self.repo.path}/issues/{raw['number']}/events"):
            if event["event"] == "labeled" and event["actor"]:
                unanswered[name := event["label"]["name"].strip().lower()] = event
                if name == Label.IN_PROGRESS:  # it shows even where the database is from a backup
                    unanswered.clear()
        for name, event in unanswered.items():
            if name in names and starts_run(name) and _seconds(event["created_at"]) >= int(began):
                self._labelled(raw, name, event)

    def _labelled(self, raw: Any, name: str, event: Any) -> None:
        number, at, author = raw["number"], event["created_at"], (raw["user"] or {}).get("login")
        with self.service.store.read() as session:
            if not seen_events.is_new(session, self.id, f"label/{number}/{name}", _seconds(at)):
                return
        # The task is what the writer saw, and that is known only while it can't have changed.
        if raw["updated_at"] > at and not (author and self.repo.may_write(author)):
            asker = Asker(name=f"missed-{event['id']}", issue=number)
            with self.service.store.write() as session:
                outbox.put(session, self.id, [asker.declined(EDITED.format(name))])
            return
        parts = {"action": "labeled", "label": event["label"], "sender": event["actor"]}
        self._deliver("issues", str(event["id"]), parts | {"issue": raw | {"updated_at": at}})

    def _deliver(self, event: str, name: str, parts: dict[str, Any]) -> None:
        where, guid = self.where, f"{RECONCILED}{self.id}-{name}"
        repository = {"id": where.github_id, "full_name": where.name}
        payload = parts | {"installation": {"id": where.installation_id}, "repository": repository}
        if accept(self.service, guid, event, json.dumps(payload).encode()):
            log.info("found an event of %s that no delivery told", event, extra={"delivery": guid})


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
