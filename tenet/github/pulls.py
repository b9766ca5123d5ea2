"""Reading pull requests: their state, what reviewers said, and whether their checks are green."""

from datetime import datetime
from itertools import islice
from typing import Any

from github.CheckSuite import CheckSuite
from github.PullRequest import PullRequest
from pydantic import BaseModel

from ..text import one_line
from .client import Refused, Repo, json_of
from .issues import Account, PostedComment, as_comments, comments
from .protection import Protection

GREEN = ("success", "neutral", "skipped")
MERGE_SETTINGS = {
    "merge": "allow_merge_commit",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase_merge",
}
MOST_REMARKS = 8


class RepoId(BaseModel):
    id: int


class PullRef(BaseModel):
    ref: str
    sha: str
    repo: RepoId | None = None  # None where a fork was deleted


class Pull(BaseModel):
    number: int
    state: str
    head: PullRef
    base: PullRef
    title: str = ""
    body: str | None = None
    user: Account | None = None
    draft: bool = False
    merged_at: str | None = None
    closed_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.state == "open"

    @property
    def from_fork(self) -> bool:
        return self.head.repo is None or self.head.repo != self.base.repo

    @property
    def is_ours(self) -> bool:
        """Whether its branch is Tenet's. A fork's never is, since a fork can use any name."""
        return self.head.ref.startswith("tenet/") and not self.from_fork


def pull(repo: Repo, number: int) -> Pull:
    return Pull.model_validate(repo.github.get_pull(number).raw_data)


def of_branch(repo: Repo, branch: str) -> list[PullRequest]:
    """Open or closed, newest first."""
    return list(repo.github.get_pulls(head=f"{repo.name.partition('/')[0]}:{branch}", state="all"))


def listed(repo: Repo, branch: str) -> list[Any]:
    return [json_of(each) for each in of_branch(repo, branch)]


def recent(repo: Repo, state: str, limit: int | None = None) -> list[Pull]:
    """Newest first."""
    found = islice(repo.github.get_pulls(state=state), limit)
    return [Pull.model_validate(json_of(each)) for each in found]


def newest(repo: Repo, branch: str) -> Pull | None:
    """The branch's open pull request, or else its last."""
    found = map(Pull.model_validate, listed(repo, branch))
    return max(found, key=lambda pull: (pull.is_open, pull.number), default=None)


def inline_comments(repo: Repo, number: int, review: int) -> list[PostedComment]:
    return as_comments(repo.github.get_pull(number).get_single_review_comments(review))


def review_comments(repo: Repo, number: int) -> list[PostedComment]:
    """The bodies of the reviews, then the comments on lines."""
    found = repo.github.get_pull(number)
    return as_comments([*found.get_reviews(), *found.get_review_comments()])


def remarks(repo: Repo, number: int) -> list[str]:
    """The latest comments by people with write access. Nobody else's text may reach a brief."""
    found = [*review_comments(repo, number), *comments(repo, number)]
    said = [
        comment
        for comment in sorted(found, key=lambda comment: comment.created_at or "")
        if comment.text
        and not comment.text.lower().startswith("/tenet")
        and not (comment.body or "").startswith("<!-- tenet:")  # Tenet's, sent with their token
        and comment.by_writer(repo)
    ]
    return [one_line(comment.with_place, 500) for comment in said[-MOST_REMARKS:]]


def objected(repo: Repo, number: int) -> bool:
    """Whether any reviewer's latest review asks for changes."""
    reviews = repo.github.get_pull(number).get_reviews()
    last = {r.user.login: r.state for r in reviews if r.user and r.state != "COMMENTED"}
    return "CHANGES_REQUESTED" in last.values()


def is_green(repo: Repo, commit: str, own_app: int) -> bool:
    """Whether the repository's own checks have finished, none failed, and at least one passed."""
    checked = repo.github.get_commit(commit)
    runs = [run for run in checked.get_check_runs() if not run.app or run.app.id != own_app]
    # PyGithub's `get_combined_status` reads only the first page.
    statuses = repo.api.pages(f"{repo.path}/commits/{commit}/status", "statuses")
    outcomes = [run.conclusion for run in runs] + [status["state"] for status in statuses]
    suites = (s for s in checked.get_check_suites() if not s.app or s.app.id != own_app)
    passed = "success" in outcomes and all(outcome in GREEN for outcome in outcomes)
    return passed and all(map(_suite_passed, suites))


def _suite_passed(suite: CheckSuite) -> bool:
    """Only the suite shows a job that waits for another, or a workflow that could not start."""
    unused = suite.status == "queued" and not suite.latest_check_runs_count  # stays queued forever
    return unused or suite.conclusion in GREEN


def merge(repo: Repo, number: int, commit: str, protection: Protection) -> None:
    """GitHub refuses the merge if the branch is no longer at `commit`."""
    allowed = repo.github.raw_data
    methods = [name for name in protection.merge_methods if allowed.get(MERGE_SETTINGS[name], True)]
    if not methods:
        raise Refused(
            "The branch's rules forbid each merge method that the repository allows.", 405
        )
    repo.github.get_pull(number).merge(sha=commit, merge_method=methods[0])
