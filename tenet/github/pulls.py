"""Reading pull requests: their state, what reviewers said, and whether their checks are green."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from ..text import one_line
from .client import Repo
from .issues import PostedComment

GREEN = ("success", "neutral", "skipped")
MERGE_METHODS = {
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
        """A fork's branch can have any name."""
        return self.head.ref.startswith("tenet/") and not self.from_fork


def pull(repo: Repo, number: int) -> Pull:
    return Pull.model_validate(repo.get(f"pulls/{number}"))


def listed(repo: Repo, branch: str) -> list[Any]:
    head = f"{repo.name.partition('/')[0]}:{branch}"
    return list(repo.pages("pulls", head=head, state="all"))


def newest(repo: Repo, branch: str) -> Pull | None:
    """The branch's open pull request, or else its last."""
    found = map(Pull.model_validate, listed(repo, branch))
    return max(found, key=lambda pull: (pull.is_open, pull.number), default=None)


def inline_comments(repo: Repo, number: int, review: int) -> list[PostedComment]:
    return list(
        map(PostedComment.model_validate, repo.pages(f"pulls/{number}/reviews/{review}/comments"))
    )


def remarks(repo: Repo, number: int) -> list[str]:
    """The last things that writers said. Anyone else's would reach a brief without holding CI."""
    paths = (f"pulls/{number}/reviews", f"pulls/{number}/comments", f"issues/{number}/comments")
    found = [PostedComment.model_validate(each) for path in paths for each in repo.pages(path)]
    said = [
        comment
        for comment in sorted(found, key=lambda comment: comment.created_at or "")
        if comment.text
        and not comment.text.lower().startswith("/tenet")
        and comment.by_writer(repo)
    ]
    return [one_line(comment.with_place, 500) for comment in said[-MOST_REMARKS:]]


def objected(repo: Repo, number: int) -> bool:
    """Whether a reviewer's last word asks for changes."""
    reviews = repo.pages(f"pulls/{number}/reviews")
    last = {
        r["user"]["login"]: r["state"] for r in reviews if r["user"] and r["state"] != "COMMENTED"
    }
    return "CHANGES_REQUESTED" in last.values()


def is_green(repo: Repo, commit: str, own_app: int) -> bool:
    """The repository's own checks have all ended well, and at least one of them passed."""
    path = f"commits/{commit}"
    runs = repo.pages(f"{path}/check-runs", "check_runs")
    outcomes = [run["conclusion"] for run in runs if (run["app"] or {}).get("id") != own_app]
    outcomes += [status["state"] for status in repo.pages(f"{path}/status", "statuses")]
    suites = repo.pages(f"{path}/check-suites", "check_suites")
    ended = all(_ended_well(s) for s in suites if (s["app"] or {}).get("id") != own_app)
    return ended and "success" in outcomes and all(outcome in GREEN for outcome in outcomes)


def _ended_well(suite: Any) -> bool:
    """A job that waits for another has no check run, nor has a workflow that could not start."""
    unused = suite["status"] == "queued" and not suite["latest_check_runs_count"]  # it never ends
    return unused or suite.get("conclusion") in GREEN


def merge(repo: Repo, number: int, commit: str) -> None:
    """GitHub refuses it if the branch has left that commit."""
    allowed = repo.api.get(repo.path)
    method = next((name for name, key in MERGE_METHODS.items() if allowed.get(key, True)), "merge")
    repo.send("PUT", f"pulls/{number}/merge", sha=commit, merge_method=method)
