"""The issues that are labelled `tenet/backlog`, as requests to build them."""

from collections.abc import Iterator
from typing import Any

from ...errors import ConfigError
from ...github.client import Repo
from ...github.writes.labels import Label
from ...night.backend import Backend
from ...night.backlog import UNRANKED
from ...night.state import Build, Night
from ...store import memos
from ..triggers.issue import Issue, build_request
from ..triggers.night import BACKLOG, SEEN


def labelled(backend: Backend, repo: Repo, night: Night) -> Iterator[Build]:
    """By P0 to P3, then by age. An issue with one of Tenet's stages is in hand already."""
    listed = repo.api.pages(f"{repo.path}/issues", labels=BACKLOG, state="open")
    found = [raw for raw in listed if not raw.get("pull_request") and not _labels(raw) & set(Label)]
    for raw in sorted(found, key=lambda raw: (_rank(raw), raw["created_at"], raw["number"])):
        name = f"Issue {raw['number']}"
        try:
            request = build_request(repo, *_as_asked(backend, repo, raw))
        except ConfigError as error:
            night.skipped[name] = str(error)
        else:
            yield Build(name=name, order=(_rank(raw), raw["created_at"]), request=request)


def _as_asked(backend: Backend, repo: Repo, raw: Any) -> tuple[Issue, str]:
    issue, events = (
        Issue.model_validate(raw),
        repo.api.pages(f"{repo.path}/issues/{raw['number']}/events"),
    )
    labelled = [
        e for e in events if e["event"] == "labeled" and e["label"]["name"].lower() == BACKLOG
    ]
    login = (labelled[-1]["actor"] or {}).get("login") if labelled else None
    if not (login and repo.may_write(login)):
        raise ConfigError(f"{BACKLOG} was not added by someone with write access")
    if issue.user and repo.may_write(issue.user.login):
        return issue, login
    with backend.store.read() as session:
        seen = memos.get(session, backend.repository_id, f"{SEEN}/{issue.number}")
    if seen and seen["by"] == login:
        return issue.model_copy(update={"title": seen["title"], "body": seen["body"]}), login
    if raw["updated_at"] > labelled[-1]["created_at"]:
        raise ConfigError(f"its author may have edited it since; remove {BACKLOG} and add it again")
    return issue, login


def _labels(raw: Any) -> set[str]:
    return {label["name"].strip().lower() for label in raw["labels"]}


def _rank(raw: Any) -> int:
    return next((rank for rank in range(UNRANKED) if f"p{rank}" in _labels(raw)), UNRANKED)
