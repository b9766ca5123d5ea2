"""Tenet's labels: those that ask for work, and those that show an issue's progress."""

from enum import StrEnum
from urllib.parse import quote

from ..client import Repo, ignore_refusal
from .base import Sent, Write

BUILD, BACKLOG = "tenet/build", "tenet/backlog"
AGENT_PREFIX = "tenet/agent:"


class Label(StrEnum):
    """The stages of an issue. It has at most one of these labels."""

    IN_PROGRESS = "tenet/in-progress"
    REVIEW = "tenet/review"
    DONE = "tenet/done"
    NEEDS_CONTEXT = "tenet/needs-context"


COLOUR_AND_DESCRIPTION = {
    BUILD: ("5319e7", "Tenet builds this issue now"),
    BACKLOG: ("c5def5", "Tenet builds this issue tonight"),
    Label.IN_PROGRESS: ("fbca04", "Tenet is working on this"),
    Label.REVIEW: ("1d76db", "Tenet's pull request awaits review"),
    Label.DONE: ("0e8a16", "Tenet's pull request was merged"),
    Label.NEEDS_CONTEXT: (
        "d876e3",
        "Tenet has questions; a maintainer's answer resumes the build",
    ),
}


def starts_run(label: str) -> bool:
    return label == BUILD or label.startswith(AGENT_PREFIX)


class Labels(Write):
    """All of Tenet's labels, so that people can pick them. Those that exist keep their colours."""

    asked: str  # differs for each installation, so that a new one sends this again

    @property
    def key(self) -> str:
        return "labels"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        present = {label.name.lower() for label in repo.github.get_labels()}
        for name in COLOUR_AND_DESCRIPTION:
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
        issue = repo.github.get_issue(self.issue)
        present = {label.name.lower() for label in issue.get_labels()}
        if self.label and self.label not in present:
            _create(repo, self.label)
            issue.add_to_labels(self.label)
        for label in Label:
            if label in present and label != self.label:
                # PyGithub's `remove_from_labels` leaves the slash in a name unescaped.
                repo.api.send("DELETE", f"{issue.url}/labels/{quote(label, safe='')}")
        return Sent()


def _create(repo: Repo, name: str) -> None:
    with ignore_refusal(422):  # it exists
        repo.github.create_label(name, *COLOUR_AND_DESCRIPTION[name])
