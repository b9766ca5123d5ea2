"""What every step of a queued run works with."""

from dataclasses import dataclass, field
from functools import cached_property

from ...errors import ConfigError
from ...github.writes.base import Write
from ...github.writes.reply_target import ReplyTarget
from ...records import Action, Request
from ...store import offers
from ...store.offers import Offer
from ...store.runs import RunLog
from ..repos import offer_sync
from ..repos.served import ServedRepo


@dataclass(frozen=True)
class Ending:
    """How a run ends. It is stored in the transaction that closes the run's ticket."""

    writes: list[Write] = field(default_factory=list)
    offer: Offer | None = None


@dataclass
class QueuedRun:
    served: ServedRepo
    log: RunLog
    request: Request
    asked_by: ReplyTarget | None  # None for the demo's run, which has nobody to answer

    @property
    def action(self) -> Action:
        return self.request.steer.action

    def reply_to(self) -> ReplyTarget | None:
        """With the run's page, and its base and agent once those are planned."""
        page = self.served.service.run_url(self.served.row, self.log.run_id)
        planned = (
            {"commit": plan.base, "agent": plan.agent.name} if (plan := self.log.plan()) else {}
        )
        return self.asked_by and self.asked_by.model_copy(update=planned | {"page": page})

    @cached_property
    def offer(self) -> Offer | None:
        """The agent's live offer, which is marked as taken: this run builds on it."""
        offer, pull = offer_sync.live_offer(self.served, self.request.agent)
        if offer is None:
            return None
        if (
            pull
            and self.action is not Action.CI
            and offer_sync.is_retargeted(self.served, offer, pull)
        ):
            raise ConfigError(
                f"Pull request {pull.number} was retargeted to {pull.base.ref}, and Tenet measures "
                f"against {self.served.default_branch}, so it stands back. Merge it, close it, or "
                "change its base back."
            )
        self.served.mirror.unbundle(self.log_of(offer).bundles())
        with self.log.lease.write() as session:
            return offers.amend(session, offer, taken_by=self.log.run_id)

    def steered_offer(self) -> Offer:
        """The offer that a command on a pull request is about."""
        if not self.offer or self.request.steer.pull not in (None, self.offer.number):
            raise ConfigError("This pull request is no longer open. Reopen it first.")
        return self.offer

    def log_of(self, offer: Offer) -> RunLog:
        """That of the finished run that last measured the offer."""
        return RunLog(self.log.lease, offer.run_id)
