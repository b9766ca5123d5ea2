"""A repository's one dashboard issue."""

from ..client import Repo
from ..markdown import fit
from .base import Sent, Write, edit_existing, has_marker, marker

KEY = "dashboard"
TITLE = "Tenet dashboard"


class Dashboard(Write):
    """If a person closes the issue, it is edited but stays closed."""

    body: str

    @property
    def key(self) -> str:
        return KEY

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        body = marker(KEY) + fit(self.body)

        def edit(number: int) -> Sent:
            (issue := repo.github.get_issue(number)).edit(body=body)
            return Sent(number, issue.html_url)

        if sent := edit_existing(remote_id, lambda: self._find(repo), edit):
            return sent
        issue = repo.github.create_issue(TITLE, body)
        return Sent(issue.number, issue.html_url)

    def _find(self, repo: Repo) -> int | None:
        own = repo.github.get_issues(state="all", creator=repo.login())
        return next((issue.number for issue in own if has_marker(issue.body, KEY)), None)
