"""Tenet's labels: those that ask for work, and those that say where an issue stands."""

from enum import StrEnum
from urllib.parse import quote

from ..client import Refused, Repo
from .base import Sent, Write

BUILD, BACKLOG = "tenet/build", "tenet/backlog"
AGENT_PREFIX = "tenet/agent:"


class Label(StrEnum):
    """Where an issue stands. It has at most one of these."""

    IN_PROGRESS = "tenet/in-progress"
    REVIEW = "tenet/review"
    DONE = "tenet/done"
    NEEDS_CONTEXT = "tenet/needs-context"


LOOKS = {
    BUILD: ("5319e7", "Tenet builds this issue now"),
    BACKLOG: ("c5def5", "Tenet builds this issue tonight"),
    Label.IN_PROGRESS: ("fbca04", "Tenet is working on this"),
    Label.REVIEW: ("1d76db", "Tenet's pull request awaits review"),
    Label.DONE: ("0e8a16", "Tenet's pull request was merged"),
    Label.NEEDS_CONTEXT: ("d876e3", "Tenet has questions; a writer's answer resumes the build"),
}


def starts_run(label: str) -> bool:
    return label == BUILD or label.startswith(AGENT_PREFIX)


class Labels(Write):
    """All of Tenet's labels, so that people can pick them. Those that exist keep their looks."""

    asked: str  # a new installation asks anew

    @property
    def key(self) -> str:
        return "labels"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        present = {label["name"].lower() for label in repo.pages("labels")}
        for name in LOOKS:
            if name not in present:
                _create(repo, name)
        return Sent()


class Stage(Write):
    """Give an issue this label, and take the other stages off."""

    issue: int
    label: Label | None

    @property
    def key(self) -> str:
        return f"stage:{self.issue}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        path = f"issues/{self.issue}/labels"
        present = {label["name"].lower() for label in repo.pages(path)}
        if self.label and self.label not in present:
            _create(repo, self.label)
            repo.send("POST", path, labels=[self.label])
        for label in Label:
            if label in present and label != self.label:
                repo.send("DELETE", f"{path}/{quote(label, safe='')}")
        return Sent()


def _create(repo: Repo, name: str) -> None:
    color, description = LOOKS[name]
    try:
        repo.send("POST", "labels", name=name, color=color, description=description)
    except Refused as refusal:
        if refusal.status != 422:  # it exists
            raise
