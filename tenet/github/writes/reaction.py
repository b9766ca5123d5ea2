"""The sign that a comment was read. GitHub keeps one of a kind, however often it is sent."""

from ..client import Repo
from .base import Sent, Write


class Reaction(Write):
    comment: int
    content: str = "eyes"

    @property
    def key(self) -> str:
        return f"reaction:{self.comment}:{self.content}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        path = f"issues/comments/{self.comment}/reactions"
        return Sent(repo.send("POST", path, content=self.content)["id"])
