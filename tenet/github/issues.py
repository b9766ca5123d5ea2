"""Issues, their comments and their labels, as webhooks and the API describe them."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from github.GithubObject import GithubObject
from pydantic import AliasChoices, BaseModel, Field

from ..html_comments import visible
from .client import Repo, json_of


class Account(BaseModel):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class IssueLabel(BaseModel):
    name: str

    @property
    def key(self) -> str:
        """The name as Tenet compares it."""
        return self.name.strip().lower()


class Issue(BaseModel):
    number: int
    title: str
    body: str | None = None
    state: str = "open"
    user: Account | None = None
    labels: list[IssueLabel] = []
    comments: int = 0
    created_at: str = ""
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    pull_request: object = None  # set where the issue is a pull request
    url: str = ""  # in the API
    html_url: str = ""
    repository_url: str = ""

    @property
    def kind(self) -> str:
        if isinstance(self.pull_request, dict) and self.pull_request.get("merged_at"):
            return "merged pull request"
        return f"{self.state} {'pull request' if self.pull_request else 'issue'}"

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def label_keys(self) -> set[str]:
        return {label.key for label in self.labels}

    @property
    def text(self) -> str:
        """The title and the body, as people see them."""
        return f"{self.title}\n\n{visible(self.body or '')}".strip()

    def by_writer(self, repo: Repo) -> bool:
        return self.user is not None and repo.may_write(self.user.login)

    def changed_since(self, moment: datetime) -> bool:
        return self.updated_at is None or self.updated_at > moment


class PostedComment(BaseModel):
    """A comment in a conversation, a review's body, or a comment on a line of the diff."""

    id: int
    url: str = ""  # in the API
    body: str | None = None
    user: Account | None = None
    created_at: str | None = Field(
        default=None, validation_alias=AliasChoices("created_at", "submitted_at")
    )
    path: str = ""
    line: int | None = None
    in_reply_to_id: int | None = None

    @property
    def thread(self) -> int | None:
        """The first comment of its inline thread. None for any other comment."""
        return (self.in_reply_to_id or self.id) if self.path else None

    @property
    def text(self) -> str:
        return visible(self.body or "")

    @property
    def with_place(self) -> str:
        """The text, after the file and the line that it is about."""
        line = f", line {self.line}" if self.line else ""
        return f"{self.path}{line}: {self.text}" if self.path else self.text

    def by_writer(self, repo: Repo) -> bool:
        """Whether a person with write access wrote it."""
        return self.user is not None and not self.user.is_bot and repo.may_write(self.user.login)


class Labeling(BaseModel):
    """The event of adding a label."""

    id: int
    label: IssueLabel
    actor: Account | None
    created_at: datetime


def issue(repo: Repo, number: int) -> Issue:
    return Issue.model_validate(repo.github.get_issue(number).raw_data)


def listed(repo: Repo, **filters: Any) -> list[Issue]:
    """Takes the filters of PyGithub's `get_issues`. The list includes pull requests."""
    return [Issue.model_validate(json_of(each)) for each in repo.github.get_issues(**filters)]


def comments(repo: Repo, number: int) -> list[PostedComment]:
    return as_comments(repo.github.get_issue(number).get_comments())


def thread(repo: Repo, number: int, first: int) -> list[PostedComment]:
    """An inline comment and its replies, oldest first."""
    found = as_comments(repo.github.get_pull(number).get_review_comments())
    return [comment for comment in found if comment.thread == first]


def trusted_texts(repo: Repo, found: Iterable[PostedComment]) -> list[str]:
    """What writers and Tenet wrote, for a model to read. Nobody else's text is included."""
    said = []
    for comment in found:
        if comment.user and comment.user.login == repo.login():
            said.append(f"Tenet wrote:\n{comment.text}")
        elif comment.by_writer(repo):
            said.append(f"A maintainer wrote:\n{comment.with_place}")
    return said


def as_comments(found: Iterable[GithubObject]) -> list[PostedComment]:
    return [PostedComment.model_validate(json_of(each)) for each in found]


def labelings(repo: Repo, number: int) -> list[Labeling]:
    """Oldest first."""
    events = repo.github.get_issue(number).get_events()
    return [Labeling.model_validate(json_of(each)) for each in events if each.event == "labeled"]
