"""What Tenet works for is closed, merged or reopened, or loses its label."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from ...agents.records import Request
from ...github import pulls
from ...github.pulls import Pull
from ...github.writes.labels import Label, Stage
from ...github.writes.pull import PullRequest
from ...night.learning import feedback
from ...night.learning.tuples import BranchStatus
from ...store import offers
from ...store.offers import Offer, State
from ...store.queue import outbox, tickets
from ..repos.served import fate_of, settle
from ..runs import stopping
from .base import Place, RepositoryTrigger
from .cues import tend_for_merging
from .issue import Issue
from .issue import Label as Named


class PullChanged(RepositoryTrigger):
    event = "pull_request"

    pull_request: Pull

    def wanted(self) -> bool:
        acted = self.action in ("opened", "closed", "reopened", "ready_for_review")
        return acted and self.pull_request.is_ours

    def respond(self, place: Place) -> None:
        if self.action not in ("closed", "reopened"):
            tend_for_merging(place)
            return
        pull = pulls.pull(place.repo, self.pull_request.number)  # deliveries come in any order
        if offer := place.offer(pull):
            changes = fate_of(place.repo, offer, pull)
            place.handling.effects.append(
                lambda session: self._note(session, place.id, offer, changes)
            )
        if self.action == "closed" and not pull.is_open:
            place.once(f"closed/{pull.number}", pull.closed_at)
        _move_issues(place, pull)
        place.tend()

    def _note(self, session: Session, id: int, offer: Offer, changes: dict[str, object]) -> None:
        if changes.get("state") is State.OPEN and offers.live(session, id, offer.agent):
            return  # a later run has begun afresh
        if (offer := settle(session, offer, changes)).state is State.CLOSED:
            who = self.sender.login if self.action == "closed" else "Somebody"
            why = f"{who} closed its pull request."
            for run_id, request in tickets.unfinished(session, id).items():
                if run_id == offer.taken_by or request.steer.pull == offer.number:
                    stopping.halt(session, run_id, why)


def _move_issues(place: Place, pull: Pull) -> None:
    with place.handling.service.store.read() as session:
        payloads = outbox.sent_to(session, place.id, PullRequest.__name__, pull.number)
    sent = [PullRequest.model_validate(payload) for payload in payloads]
    label, fate = (
        (Label.REVIEW, BranchStatus.OFFERED) if pull.is_open else (None, BranchStatus.CLOSED)
    )
    if pull.merged_at:
        # A build that was merged with checks still failing leaves its issue unfinished.
        label, fate = None if sent and sent[-1].partial else Label.DONE, BranchStatus.MERGED
    place.post(*(Stage(issue=each.issue, label=label) for each in sent if each.issue))
    heads = {each.head for each in sent}
    place.handling.effects.append(
        lambda session: feedback.record_decision(session, place.id, heads, fate)
    )


class IssueWithdrawn(RepositoryTrigger):
    event = "issues"

    issue: Issue
    label: Named | None = None

    def wanted(self) -> bool:
        if self.action == "unlabeled":
            return self._label.startswith("tenet/") and self._label not in set(Label)
        return self.action in ("closed", "deleted", "transferred") and self.issue.concerns_tenet

    def respond(self, place: Place) -> None:
        who = self.sender.login
        why = f"{who} {self.action} the issue. To go on, reopen it and comment /tenet retry."
        if self.label:
            why = f"{who} removed the label {self._label}. To go on, add it back."
        place.handling.effects.append(lambda session: _halt(session, place.id, self._ends, why))

    @property
    def _label(self) -> str:
        return self.label.name.strip().lower() if self.label else ""

    def _ends(self, request: Request) -> bool:
        started_by = "tenet/backlog" if request.shift else request.steer.label
        return request.issue == self.issue.number and self._label in ("", started_by)


def _halt(session: Session, id: int, ends: Callable[[Request], bool], why: str) -> None:
    for run_id, request in tickets.unfinished(session, id).items():
        if ends(request):
            stopping.halt(session, run_id, why)
