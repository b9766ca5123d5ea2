"""A finished check run on a commit."""

from typing import Any, Literal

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
        fields: dict[str, Any] = {
            "name": self.name,
            "external_id": self.external_id,
            "status": "completed",
            "conclusion": self.conclusion,
            "output": {"title": self.title, "summary": fit(self.summary)},
        }

        def edit(id: int) -> Sent:
            (check := repo.github.get_check_run(id)).edit(**fields)
            return Sent(id, check.html_url or "")

        if sent := edit_existing(remote_id, lambda: self._find(repo, commit), edit):
            return sent
        check = repo.github.create_check_run(head_sha=commit, **fields)
        return Sent(check.id, check.html_url or "")

    def _find(self, repo: Repo, commit: str) -> int | None:
        checks = repo.github.get_commit(commit).get_check_runs(check_name=self.name, filter="all")
        return next((check.id for check in checks if check.external_id == self.external_id), None)


def _default_tip(repo: Repo) -> str:
    return repo.github.get_git_ref(f"heads/{repo.default_branch()}").object.sha
