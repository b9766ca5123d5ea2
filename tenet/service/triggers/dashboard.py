"""Events that bear on the dashboard: a ticked box, and the closing of an issue that it lists."""

from dataclasses import replace

from pydantic import BaseModel, Field

from ...errors import ConfigError
from ...github import issues
from ...github.issues import Issue
from ...github.markdown import render
from ...github.writes.base import has_marker
from ...github.writes.dashboard import KEY
from ...github.writes.replies import Comment
from ...records import Request
from ...store import offers, runs
from ...store.offers import Offer, OfferState
from ...store.queue import tickets
from .. import attention, dashboard, stopping
from ..attention import HeldGain, StuckBuild
from ..issue_requests import build_request
from ..repos import recheck
from .base import Reply, RepositoryTrigger


class FormerText(BaseModel):
    text: str | None = Field(default=None, alias="from")


class IssueChanges(BaseModel):
    body: FormerText = FormerText()


class BoxTicked(RepositoryTrigger):
    event = "issues"

    issue: Issue
    changes: IssueChanges

    def wanted(self) -> bool:
        by_person = self.action == "edited" and not self.sender.is_bot
        on_dashboard = has_marker(self.changes.body.text, KEY)
        return by_person and on_dashboard and bool(self._ticked)

    def respond(self, reply: Reply) -> None:
        if self.issue.number != reply.query(dashboard.issue_number):
            return  # anyone can copy the dashboard's text into an issue of their own
        boxes, refused = reply.query(dashboard.boxes), {}
        for index, label in enumerate(self._ticked):
            try:
                self._carry_out(replace(reply, part=index), boxes.get(label))
            except ConfigError as error:
                refused[label] = str(error)
        if refused:
            body = render("tick_refused.md", refused=refused)
            name = f"refused-{reply.delivery.guid}"
            reply.post(Comment(issue=self.issue.number, name=name, body=body))
        reply.defer(dashboard.clear_boxes, self.issue.body or "")

    @property
    def _ticked(self) -> list[str]:
        return dashboard.newly_ticked(self.changes.body.text or "", self.issue.body or "")

    def _carry_out(self, reply: Reply, subject: dashboard.Subject | None) -> None:
        if not reply.repo.may_write(reply.sender):
            raise ConfigError(f"Only people with write access can tick; {reply.sender} has none.")
        match subject:
            case None:
                raise ConfigError("That box is out of date, or Tenet did not write it.")
            case StuckBuild():
                _build_again(reply, subject)
            case HeldGain():
                self._release(reply, subject.offer)
            case agent:
                _require_idle(reply, agent)
                reply.start(Request(agent=agent, sender=reply.sender), shown_on=self.issue.number)

    def _release(self, reply: Reply, offer: Offer) -> None:
        """Maintenance opens a waiting gain at once unless it counts as a scheduled run's."""
        _require_idle(reply, offer.agent)
        released = {"state": OfferState.READY, "scheduled": False, "tried": ""}
        reply.defer(lambda session, _: offers.amend(session, offer, **released))
        reply.defer(recheck.pulls)
        reply.comment(self.issue.number, render("gain_released.md", agent=offer.agent))


def _require_idle(reply: Reply, agent: str) -> None:
    if refusal := reply.query(stopping.refusal, agent):
        raise ConfigError(refusal)
    if agent.lower() in reply.query(tickets.busy_agents):
        raise ConfigError(f"{agent} is already queued or running. Tick again once it has ended.")


def _build_again(reply: Reply, build: StuckBuild) -> None:
    """As `/tenet retry` does: with the issue's present text, and the earlier limits."""
    asked = reply.query(runs.request_of, build.run_id)
    request = build_request(reply.repo, issues.issue(reply.repo, build.issue), reply.sender)
    reply.start(request.replace(rounds=asked.rounds, budget_usd=asked.budget_usd))


class IssueStateChanged(RepositoryTrigger):
    event = "issues"

    issue: Issue

    def wanted(self) -> bool:
        """Every build leaves a comment."""
        changed = self.action in ("closed", "reopened", "deleted", "transferred")
        return changed and self.issue.comments > 0

    def respond(self, reply: Reply) -> None:
        reply.defer(attention.note_issue, self.issue.number, self.action == "reopened")
