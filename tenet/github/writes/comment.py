"""A comment on an issue or a pull request, edited in place, and a reaction to one."""

from github.IssueComment import IssueComment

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
        issue = repo.github.get_issue(self.issue)

        def edit(id: int) -> Sent:
            (comment := issue.get_comment(id)).edit(body)
            return Sent(id, comment.html_url)

        if sent := edit_existing(remote_id, lambda: self._find(repo), edit):
            return sent
        comment = issue.create_comment(body)
        return Sent(comment.id, comment.html_url)

    def _find(self, repo: Repo) -> int | None:
        """Anyone can copy a marker, so the author must match too."""
        for each in repo.github.get_issue(self.issue).get_comments():
            if has_marker(each.body, self.name) and each.user and each.user.login == repo.login():
                return each.id
        return None


class Reaction(Write):
    """Shows that a comment was read. GitHub keeps one of a kind, however often it is sent."""

    comment: int
    content: str = "eyes"

    @property
    def key(self) -> str:
        return f"reaction:{self.comment}:{self.content}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        comment = IssueComment(repo.api, url=f"{repo.path}/issues/comments/{self.comment}")
        return Sent(comment.create_reaction(self.content).id)
