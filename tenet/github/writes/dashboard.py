"""A repository's one dashboard issue. Once a person closes it, it is edited and stays closed."""

from ..client import Repo
from ..markdown import fit, render
from ..pulls import Pull
from .base import Sent, Write, edit_existing, has_marker, marker

TITLE = "Tenet dashboard"


class Dashboard(Write):
    body: str

    @property
    def key(self) -> str:
        return "dashboard"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        listed = map(Pull.model_validate, repo.pages("pulls", state="open"))
        heading = render("open_pulls.md", pulls=[pull for pull in listed if pull.is_ours])
        body = marker(self.key) + fit(f"{heading}\n\n{self.body}")
        made = edit_existing(repo, "issues", remote_id, lambda: self._find(repo), body=body)
        made = made or repo.send("POST", "issues", title=TITLE, body=body)
        return Sent(made["number"], made["html_url"])

    def _find(self, repo: Repo) -> int | None:
        own = repo.pages("issues", state="all", creator=repo.login())
        return next((issue["number"] for issue in own if has_marker(issue, self.key)), None)
