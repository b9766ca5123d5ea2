"""Closing a pull request of Tenet's own."""

from ..client import Repo
from .base import Sent, Write


class Close(Write):
    pull: int
    run: int  # that decided it

    @property
    def key(self) -> str:
        return f"close:{self.pull}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        closed = repo.send("PATCH", f"pulls/{self.pull}", state="closed")
        return Sent(self.pull, closed["html_url"])
