"""A repository's one dashboard issue. Once a person closes it, it is edited and stays closed."""

from .. import pulls
from ..client import Repo
from ..markdown import fit, render
from .base import Sent, Write, edit_existing, has_marker, marker

TITLE = "Tenet dashboard"


class Dashboard(Write):
    body: str

    @property
    def key(self) -> str:
        return "dashboard"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        ours = [pull for pull in pulls.recent(repo, "open") if pull.is_ours]
        heading = render("open_pulls.md", pulls=ours)
        body = marker(self.key) + fit(f"{heading}\n\n{self.body}")

        def edit(number: int) -> Sent:
            (issue := repo.github.get_issue(number)).edit(body=body)
            return Sent(number, issue.html_url)

        if sent := edit_existing(remote_id, lambda: self._find(repo), edit):
            return sent
        issue = repo.github.create_issue(TITLE, body)
        return Sent(issue.number, issue.html_url)

    def _find(self, repo: Repo) -> int | None:
        own = repo.github.get_issues(state="all", creator=repo.login())
        return next((issue.number for issue in own if has_marker(issue.body, self.key)), None)
