"""A label asks for work on an issue. Removing the label, or closing the issue, ends that work."""

from ...github.issues import Issue, IssueLabel
from ...github.writes.labels import BACKLOG, BUILD, Label, starts_run
from ...records import Request
from .. import options, stopping
from ..issue_requests import build_request, run_request
from ..nights import backlog
from .base import Reply, RepositoryTrigger


class IssueLabeled(RepositoryTrigger):
    """`tenet/build` and `tenet/agent:NAME` start a run now, and `tenet/backlog` a build tonight."""

    event = "issues"

    issue: Issue
    label: IssueLabel

    def wanted(self) -> bool:
        ours = starts_run(self.label.key) or self.label.key == BACKLOG
        return self.action == "labeled" and ours and not self.sender.is_bot

    def respond(self, reply: Reply) -> None:
        with reply.explaining_refusals(self.issue.number):
            if self.label.key == BACKLOG:
                reply.require_writer()
                reply.defer(backlog.remember, self.issue, reply.sender)
            else:
                reply.only_once(
                    f"label/{self.issue.number}/{self.label.key}", self.issue.updated_at
                )
                reply.require_writer()
                reply.start(self._request(reply))

    def _request(self, reply: Reply) -> Request:
        if self.label.key == BUILD:
            request = build_request(reply.repo, self.issue, reply.sender)
        else:
            agent = options.agent(self.label.name.partition(":")[2])
            request = run_request(reply.repo, self.issue, reply.sender, agent)
        steer = request.steer.replace(label=self.label.key)
        return request.replace(steer=steer)


class IssueWithdrawn(RepositoryTrigger):
    event = "issues"

    issue: Issue
    label: IssueLabel | None = None

    def wanted(self) -> bool:
        if self.action == "unlabeled" and self.label:
            return self.label.key.startswith("tenet/") and self.label.key not in set(Label)
        return self.action in ("closed", "deleted", "transferred") and self._may_have_runs

    def respond(self, reply: Reply) -> None:
        who = reply.sender
        if self.label:
            why = f"{who} removed the label {self.label.key}. To go on, add it back."
        else:
            why = f"{who} {self.action} the issue. To go on, reopen it and comment /tenet retry."
        reply.defer(stopping.halt, why, lambda _, request: self._ends(request))

    @property
    def _may_have_runs(self) -> bool:
        """A run that a comment started gets its label only a moment later."""
        return self.issue.comments > 0 or any(x.startswith("tenet/") for x in self.issue.label_keys)

    def _ends(self, request: Request) -> bool:
        started_by = BACKLOG if request.night_context else request.steer.label
        same_label = self.label is None or self.label.key == started_by
        return request.issue == self.issue.number and same_label
