"""How Tenet answers a request: in a comment, in a check run, or on the dashboard issue."""

from typing import Any, Literal

from github.IssueComment import IssueComment

from ...records import Record
from .. import issues
from ..client import Refused, Repo
from ..markdown import fit, render
from .base import Sent, Write, edit_existing, has_marker, marker
from .labels import Label, Stage

Conclusion = Literal["success", "neutral", "failure"]


class Comment(Write):
    """A comment on an issue or a pull request. A later one with the same name edits it."""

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
        for each in self._neighbours(repo):
            if has_marker(each.body, self.name) and each.user and each.user.login == repo.login():
                return each.id
        return None

    def _neighbours(self, repo: Repo) -> list[issues.PostedComment]:
        return issues.comments(repo, self.issue)


class ThreadReply(Comment):
    """A reply in a thread on a pull request's diff."""

    thread: int  # the thread's first comment: GitHub takes no reply to a reply

    @property
    def key(self) -> str:
        return f"reply:{self.thread}:{self.name}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        body = marker(self.name) + fit(self.body)

        def edit(id: int) -> Any:
            return repo.api.send("PATCH", f"{repo.path}/pulls/comments/{id}", body=body)

        replies = f"{repo.path}/pulls/{self.issue}/comments/{self.thread}/replies"
        sent = edit_existing(remote_id, lambda: self._find(repo), edit)
        sent = sent or repo.api.send("POST", replies, body=body)
        return Sent(sent["id"], sent["html_url"])

    def instead(self, refusal: Refused) -> list[Write]:
        """The thread may have been deleted, and the answer is still owed."""
        return [Comment(issue=self.issue, name=f"{self.name}-{self.thread}", body=self.body)]

    def _neighbours(self, repo: Repo) -> list[issues.PostedComment]:
        return issues.thread(repo, self.issue, self.thread)


class Reaction(Write):
    """Shows that a comment was read. GitHub ignores a repeated reaction."""

    comment: int
    content: str = "eyes"

    @property
    def key(self) -> str:
        return f"reaction:{self.comment}:{self.content}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        comment = IssueComment(repo.api, url=f"{repo.path}/issues/comments/{self.comment}")
        return Sent(comment.create_reaction(self.content).id)


class CheckRun(Write):
    """A finished check run on a commit."""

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


class ReplyTarget(Record):
    """Where a request is answered. Its methods return the writes to send."""

    name: str  # of the request: all answers to it are one comment or one check run
    agent: str = ""
    issue: int | None = None
    on_pull: bool = False  # `issue` is a pull request, which gets no stage
    thread: int | None = None  # the inline thread to answer in, instead of the conversation
    aside: bool = False  # a question, which leaves the issue's stage as it is
    page: str = ""  # the URL of the run's page
    commit: str | None = None
    quiet: bool = False  # a night answers on its dashboard, and not with a check for each run

    @property
    def delivery(self) -> str:
        """The id of the delivery that asked, if one did."""
        return self.name.partition("request-")[2] if self.name.startswith("request-") else ""

    @property
    def check_name(self) -> str:
        return f"Tenet / {self.agent}" if self.agent else "Tenet"

    def progress(self, body: str, label: Label | None = Label.IN_PROGRESS) -> list[Write]:
        """Only an issue shows progress: a pending check would hold up the default branch."""
        if self.issue is None:
            return []
        stage = [] if self.on_pull or self.aside else [Stage(issue=self.issue, label=label)]
        return [self.comment(self.issue, body), *stage]

    def answer(self, title: str, body: str, conclusion: Conclusion) -> list[Write]:
        """The final reply for a run that opens no pull request."""
        checks: list[Write] = [] if self.quiet else [self._check(title, body, conclusion)]
        return self.progress(body, None) or checks

    def failed(self, title: str, message: str) -> list[Write]:
        return self.answer(title, self._problem(title, message), "failure")

    def declined(self, message: str) -> Write:
        """The reply when no run was started. It leaves the label, which another run may own."""
        title = "Tenet did not start a run"
        body = self._problem(title, message)
        return self.comment(self.issue, body) if self.issue else self._check(title, body, "failure")

    def _problem(self, title: str, message: str) -> str:
        return render("problem.md", title=title, message=message, issue=self.issue)

    def comment(self, issue: int, body: str) -> Comment:
        if self.thread:
            return ThreadReply(issue=issue, name=self.name, body=body, thread=self.thread)
        return Comment(issue=issue, name=self.name, body=body)

    def _check(self, title: str, body: str, conclusion: Conclusion) -> CheckRun:
        return CheckRun(
            name=self.check_name,
            external_id=self.name,
            commit=self.commit,
            conclusion=conclusion,
            title=title,
            summary=body,
        )
