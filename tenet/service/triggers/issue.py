"""An issue as a task: what a writer saw when asking, and what writers have added."""

import time
from datetime import datetime
from functools import cache

from pydantic import BaseModel
from sqlalchemy.orm import Session

from ...agents.records import Request
from ...errors import ConfigError
from ...github.client import Repo
from ...github.markdown import render, visible
from ...github.writes.labels import Label as Stage
from ...steer.action import Steer
from ...store.queue import seen_events
from ..commands import VERBS, Command, parse, without_command
from .base import Account, Place

REFUSAL_SECONDS = 3600


class Label(BaseModel):
    name: str


class Issue(BaseModel):
    number: int
    title: str
    body: str | None = None
    state: str = "open"
    user: Account | None = None
    labels: list[Label] = []
    comments: int = 0
    updated_at: datetime | None = None
    pull_request: object = None

    @property
    def task(self) -> str:
        """What the person who asked could see, as it stood then."""
        return f"{self.title}\n\n{visible(self.body or '')}".strip()

    @property
    def builder(self) -> str:
        return f"issue-{self.number}"

    @property
    def concerns_tenet(self) -> bool:
        """A run that a comment asked for has a label only a moment later."""
        return self.comments > 0 or any(x.name.lower().startswith("tenet/") for x in self.labels)

    def steer(self, repo: Repo) -> Steer:
        author = self.user and self.user.login
        return Steer(outsider=not (author and (repo.may_write(author) or author == repo.login())))

    @property
    def awaits_answer(self) -> bool:
        asking = any(label.name.lower() == Stage.NEEDS_CONTEXT for label in self.labels)
        return asking and self.state == "open"


def require_writer(place: Place, login: str) -> None:
    """People with triage access can label, and an issue template labels for anyone."""
    if not place.repo.may_write(login):
        place.handling.conditions.append(lambda session: _is_told(session, place.id, login))
        raise ConfigError(
            f"Only people with write access can start or steer a run; {login} has none."
        )


def _is_told(session: Session, id: int, login: str) -> bool:
    """Once an hour, or anyone could use up the comments that GitHub allows Tenet."""
    fact, now = f"refused/{login.lower()}", time.time()
    due = seen_events.is_new(session, id, fact, now - REFUSAL_SECONDS)
    return due and seen_events.claim(session, id, fact, now, reconciled=False)


def command_of(place: Place, login: str, text: str) -> Command | None:
    """Raises ConfigError for a writer's typo, and for any command of somebody else."""
    try:
        command = parse(text, VERBS)
    except ConfigError:
        require_writer(place, login)
        raise
    if command:
        require_writer(place, login)
    return command


def build_request(repo: Repo, issue: Issue, sender: str) -> Request:
    if issue.pull_request:
        raise ConfigError("This is a pull request. Ask for a build on an issue.")
    if issue.state != "open":
        raise ConfigError(f"Issue {issue.number} is closed. Reopen it first.")
    return Request(
        agent=issue.builder,
        task=issue.task,
        discussion=_discussion(repo, issue),
        from_spec=True,
        issue=issue.number,
        sender=sender,
        steer=issue.steer(repo),
    )


def run_request(repo: Repo, issue: Issue, sender: str, agent: str) -> Request:
    if issue.pull_request:
        raise ConfigError(
            "This is a pull request. Ask for a run on an issue, or add rounds to one of Tenet's "
            "pull requests with /tenet more."
        )
    steer = issue.steer(repo)
    return Request(agent=agent, task=issue.task, issue=issue.number, sender=sender, steer=steer)


def _discussion(repo: Repo, issue: Issue) -> str:
    """Writers' comments, and the questions of Tenet's that they answer."""
    said, asked = list[str](), ""
    may_write, heading = cache(repo.may_write), render("questions.md", questions=()).split("\n")[0]
    for comment in repo.api.pages(f"{repo.path}/issues/{issue.number}/comments"):
        author, body = comment["user"], visible(comment.get("body") or "")
        if not author:
            continue
        if not Account.model_validate(author).is_bot:
            if (text := without_command(body, VERBS)) and may_write(author["login"]):
                said += [*filter(None, [asked]), f"A maintainer wrote:\n{text}"]
                asked = ""
        elif body.startswith(heading) and author["login"] == repo.login():
            asked = "Tenet asked:\n" + body.split("\n\n")[1]
    return "\n\n".join(said)
