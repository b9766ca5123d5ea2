"""Where a request is answered: on its issue, or in a check run for a dispatch."""

from ...records import Record
from ..markdown import render
from .base import Write
from .check import CheckRun, Conclusion
from .comment import Comment
from .labels import Label, Stage


class ReplyTarget(Record):
    """Who asked for a run. Its methods return the writes that answer them."""

    name: str  # of the request: all answers to it are one comment or one check run
    agent: str = ""
    issue: int | None = None
    on_pull: bool = False  # `issue` is a pull request, which gets no stage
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
        stage = [] if self.on_pull else [Stage(issue=self.issue, label=label)]
        return [self.comment(self.issue, body), *stage]

    def answer(self, title: str, body: str, conclusion: Conclusion) -> list[Write]:
        """The final reply for a run that opens no pull request."""
        checks: list[Write] = [] if self.quiet else [self._check(title, body, conclusion)]
        return self.progress(body, None) or checks

    def failed(self, title: str, message: str) -> list[Write]:
        return self.answer(title, self._problem(title, message), "failure")

    def declined(self, message: str) -> Write:
        """No run was made, so the issue's label stays as another run may have set it."""
        title = "Tenet did not start a run"
        body = self._problem(title, message)
        return self.comment(self.issue, body) if self.issue else self._check(title, body, "failure")

    def _problem(self, title: str, message: str) -> str:
        return render("problem.md", title=title, message=message, issue=self.issue)

    def comment(self, issue: int, body: str) -> Comment:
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
