"""Events that bear on Tenet's pull requests: closed or reopened, a new base, or finished checks."""

from pydantic import BaseModel
from sqlalchemy.orm import Session

from ...github import pulls
from ...github.markdown import render
from ...github.pulls import Pull
from ...github.writes.labels import Label, Stage
from ...night.learning import feedback
from ...night.learning.tuples import BranchStatus
from ...publish import asking_issues, offer_sync
from ...store import offers, setup_pull
from ...store.offers import Offer, OfferState
from ...store.queue import maintenance_tasks
from ...store.queue.maintenance_tasks import MaintenanceKind
from .. import stopping
from ..repos import recheck
from .base import Reply, RepositoryTrigger


class PullChanged(RepositoryTrigger):
    event = "pull_request"

    pull_request: Pull

    def wanted(self) -> bool:
        acted = self.action in ("opened", "closed", "reopened", "ready_for_review")
        return acted and self.pull_request.is_ours

    def respond(self, reply: Reply) -> None:
        if self._is_setup(reply):
            reply.defer(recheck.after_setup_pull, pulls.pull(reply.repo, self.pull_request.number))
        if self.action not in ("closed", "reopened"):
            reply.defer(recheck.for_auto_merge)
            return
        pull = pulls.pull(reply.repo, self.pull_request.number)  # deliveries come in any order
        if self.action == "closed" and not pull.is_open:
            reply.only_once(f"closed/{pull.number}", pull.closed_at)
        if offer := reply.offer_of(pull):
            reply.defer(self._update_offer, offer, offer_sync.changes(reply.repo, offer, pull))
        _record_outcome(reply, pull)
        if self.action == "reopened" or not (pull.is_open or pull.merged_at):
            _tell_issues(reply, offer, pull)
        reply.defer(recheck.pulls)

    def _is_setup(self, reply: Reply) -> bool:
        branch, author = self.pull_request.head.ref, self.pull_request.user
        return branch == setup_pull.BRANCH and bool(author and author.login == reply.repo.login())

    def _update_offer(
        self, session: Session, repository_id: int, offer: Offer, changes: offer_sync.Changes
    ) -> None:
        if changes.get("state") is OfferState.OPEN and offers.live(
            session, repository_id, offer.agent
        ):
            return  # a later run has restarted the branch
        offer = offer_sync.apply(session, offer, changes)
        if offer.state is OfferState.CLOSED:
            who = self.sender.login if self.action == "closed" else "Somebody"
            stopping.halt(
                session,
                repository_id,
                f"{who} closed its pull request.",
                lambda id, request: id == offer.taken_by or request.steer.pull == offer.number,
            )


def _record_outcome(reply: Reply, pull: Pull) -> None:
    """Relabel the issues that asked for the pull request, and record the outcome."""
    sent = reply.query(asking_issues.deliveries_to, pull.number)
    if pull.merged_at:
        # A build that was merged with checks still failing leaves its issue unfinished.
        label = None if sent and sent[-1].partial else Label.DONE
        status = BranchStatus.MERGED
    elif pull.is_open:
        label, status = Label.REVIEW, BranchStatus.OFFERED
    else:
        label, status = None, BranchStatus.CLOSED
    reply.post(*(Stage(issue=each.issue, label=label) for each in sent if each.issue))
    if pull.merged_at and label is None:
        said = render("not_merged.md", number=pull.number, reason="partly_merged")
        reply.post(*reply.query(asking_issues.comments, pull.number, said))
    reply.defer(feedback.record_decision, {each.head for each in sent}, status)


def _tell_issues(reply: Reply, offer: Offer | None, pull: Pull) -> None:
    """After a person has closed or reopened it. Tenet gives its own reason when it closes one."""
    if pull.is_open or not (offer and offer.state is OfferState.WITHDRAWN):
        template = "reopened.md" if pull.is_open or pull.merged_at else "not_merged.md"
        said = render(template, number=pull.number, reason=None)
        reply.post(*reply.query(asking_issues.comments, pull.number, said))


class BasePushed(RepositoryTrigger):
    event = "push"

    ref: str

    def wanted(self) -> bool:
        return self.ref == f"refs/heads/{self.repository.default_branch}"

    def respond(self, reply: Reply) -> None:
        reply.defer(_retry_onboarding)
        reply.defer(recheck.pulls)


def _retry_onboarding(session: Session, repository_id: int) -> None:
    """The repository may have been empty, or a rule may have refused the branch."""
    task = maintenance_tasks.find(session, repository_id, MaintenanceKind.ONBOARD)
    if task and (task.problem or task.due_at):
        maintenance_tasks.add(session, repository_id, MaintenanceKind.ONBOARD)


class PayloadApp(BaseModel):
    id: int


class PayloadCheckSuite(BaseModel):
    head_branch: str | None = None
    app: PayloadApp


class SuiteCompleted(RepositoryTrigger):
    event = "check_suite"

    check_suite: PayloadCheckSuite

    def wanted(self) -> bool:
        ours = (self.check_suite.head_branch or "").startswith("tenet/")
        return self.action == "completed" and ours

    def respond(self, reply: Reply) -> None:
        is_own = self.check_suite.app.id == reply.delivery.app.identity["id"]
        reply.defer(recheck.for_auto_merge if is_own else recheck.after_checks)


class PayloadBranch(BaseModel):
    name: str


class StatusSet(RepositoryTrigger):
    event = "status"

    state: str
    branches: list[PayloadBranch]

    def wanted(self) -> bool:
        return self.state != "pending" and any(b.name.startswith("tenet/") for b in self.branches)

    def respond(self, reply: Reply) -> None:
        reply.defer(recheck.after_checks)
