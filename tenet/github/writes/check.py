"""A finished check run on a commit."""

from typing import Literal
from urllib.parse import quote

from ..client import Repo
from ..markdown import fit
from .base import Sent, Write, edit_existing

Conclusion = Literal["success", "neutral", "failure"]


class CheckRun(Write):
    name: str
    external_id: str
    commit: str | None  # None for the tip of the default branch
    conclusion: Conclusion
    title: str
    summary: str

    @property
    def key(self) -> str:
        return f"check:{self.external_id}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        commit = self.commit or _default_tip(repo)
        fields = {
            "name": self.name,
            "external_id": self.external_id,
            "status": "completed",
            "conclusion": self.conclusion,
            "output": {"title": self.title, "summary": fit(self.summary)},
        }
        made = edit_existing(
            repo, "check-runs", remote_id, lambda: self._find(repo, commit), **fields
        )
        made = made or repo.send("POST", "check-runs", head_sha=commit, **fields)
        return Sent(made["id"], made["html_url"] or "")

    def _find(self, repo: Repo, commit: str) -> int | None:
        path = f"commits/{commit}/check-runs"
        checks = repo.pages(path, "check_runs", check_name=self.name, filter="all")
        return next((c["id"] for c in checks if c["external_id"] == self.external_id), None)


def _default_tip(repo: Repo) -> str:
    ref = repo.get(f"git/ref/heads/{quote(repo.default_branch())}")
    return str(ref["object"]["sha"])
