"""A comment on an issue or a pull request, edited in place."""

from ..client import Repo
from ..markdown import fit
from .base import Sent, Write, edit_existing, has_marker, marker


class Comment(Write):
    issue: int
    name: str
    body: str

    @property
    def key(self) -> str:
        return f"comment:{self.issue}:{self.name}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        body = marker(self.name) + fit(self.body)
        made = edit_existing(
            repo, "issues/comments", remote_id, lambda: self._find(repo), body=body
        )
        made = made or repo.send("POST", f"issues/{self.issue}/comments", body=body)
        return Sent(made["id"], made["html_url"])

    def _find(self, repo: Repo) -> int | None:
        for comment in repo.pages(f"issues/{self.issue}/comments"):
            author = (comment["user"] or {}).get("login")
            if has_marker(comment, self.name) and author == repo.login():  # anyone can copy one
                return int(comment["id"])
        return None
