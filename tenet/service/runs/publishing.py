"""What becomes of a finished run: pushed, kept waiting, withdrawn, or only answered."""

from dataclasses import dataclass
from functools import cached_property

from ...errors import ConfigError
from ...github.markdown import render
from ...github.writes.pull import Close
from ...github.writes.reply_target import ReplyTarget
from ...publish import pull_request as publish
from ...publish.branch import with_hold
from ...publish.commits import builds_on_branch
from ...publish.lineage import lineage
from ...records import AMENDMENTS, Action, Plan, Result, StopReason
from ...store import offers
from ...store.offers import Offer, OfferState
from ..repos import offer_sync
from . import held_ci, pull_request, todays_rules
from .queued import Ending, QueuedRun

WORTH_REVIEW = 0.01  # of the baseline


@dataclass
class Publisher:
    run: QueuedRun
    reply_to: ReplyTarget
    plan: Plan
    result: Result

    def publish(self) -> Ending:
        result, earlier, action = self.result, self.earlier, self.run.action
        if earlier and earlier.state not in offers.LIVE:
            return self._ended_meanwhile(earlier)
        self.run.served.mirror.unbundle(self.run.log.bundles())
        if result.branch or result.draft:
            self._follow_renamed_base()
            self._refuse_if_reopened()
            return self._wait() or self._push()
        all_dropped = action is Action.DROP and self.plan.start == self.plan.base
        gain_gone = action is Action.REBASE and not result.unconfirmed
        if earlier and (all_dropped or gain_gone):
            return self._withdraw(earlier)
        return Ending(publish.report(result, self.reply_to))

    @cached_property
    def earlier(self) -> Offer | None:
        """The offer that the run built on, as it stands now."""
        served, agent = self.run.served, self.plan.agent.name
        offer_sync.live_offer(served, agent)  # brings the stored ones up to date
        known = served.query(offers.find, list(OfferState), agent)
        return next((offer for offer in known if offer.taken_by == self.run.log.run_id), None)

    @property
    def extends_pull(self) -> bool:
        return bool(self.earlier and self.earlier.state is OfferState.OPEN)

    @property
    def scheduled(self) -> bool:
        """Whether the gain counts against the limit on pull requests from scheduled runs."""
        if self.earlier and (self.extends_pull or self.run.action is Action.REBASE):
            return self.earlier.scheduled
        return self.run.request.night_context is not None

    def _follow_renamed_base(self) -> None:
        served, plan = self.run.served, self.plan
        if served.tip_of(plan.base_branch):
            return
        if not served.mirror.is_ancestor(plan.base, served.base):
            raise ConfigError(
                f"{plan.base_branch} was deleted during the run, so nothing was pushed. "
                f"Ask again to measure against {served.default_branch}."
            )
        self.plan = plan.replace(base_branch=served.default_branch)

    def _refuse_if_reopened(self) -> None:
        """The run began afresh, and a push would replace what a person has asked to have back."""
        if number := self._reopened_number():
            raise ConfigError(
                f"Pull request {number} was reopened, and this run did not build on it, so "
                "nothing was pushed. Ask again to extend it, or close it first to start afresh."
            )

    def _reopened_number(self) -> int | None:
        served, plan = self.run.served, self.plan
        live = served.query(offers.live, plan.agent.name)
        if live and live.number and live.taken_by != self.run.log.run_id:
            return live.number
        if self.extends_pull or not plan.branch_tip or builds_on_branch(served.mirror, plan):
            return None
        pull, unmoved = served.pull_of(plan.branch), served.tip_of(plan.branch) == plan.branch_tip
        return pull.number if pull and pull.is_open and unmoved else None

    def _wait(self) -> Ending | None:
        """Hold back a scheduled gain that is too small, or one too many."""
        if self.extends_pull or not self.scheduled:
            return None
        if self.run.request.night_context and _is_small(self.plan, self.result):
            why = f"The gain is under {WORTH_REVIEW:.0%}, so it waits for later runs to add to it."
            return self._waiting(self._offer(OfferState.SMALL), why)
        count = self.run.served.query(offers.scheduled_open)
        if count >= self.run.served.preferences.max_open_pulls:
            why = f"The gain waits its turn: scheduled runs have {count} pull requests open."
            return self._waiting(self._offer(OfferState.READY), why)
        return None

    def _waiting(self, offer: Offer, why: str) -> Ending:
        if why not in self.result.message:  # an earlier attempt may have added it
            message = f"{why} {self.result.message}".strip()
            self.run.log.finish(self.result.replace(message=message))
        return Ending(self.reply_to.answer("The gain waits", why, "neutral"), offer)

    def _ended_meanwhile(self, earlier: Offer) -> Ending:
        if earlier.state is not OfferState.MERGED:
            raise ConfigError("Its pull request was closed meanwhile, so nothing was pushed.")
        why = "The pull request was merged during the run, so nothing was pushed to it."
        if not (self.result.branch and any(round.commit for round in self.result.rounds)):
            return Ending(self.reply_to.answer("It was merged", why, "neutral"))
        rest = self._offer(OfferState.READY).replace(
            id=None, base=self.plan.start, number=None, tip=""
        )
        return self._waiting(rest, f"{why} The new rounds get a pull request of their own.")

    def _withdraw(self, earlier: Offer) -> Ending:
        plan, withdrawn = self.plan, earlier.replace(state=OfferState.WITHDRAWN)
        cause = "none of its commits is left" if plan.start == plan.base else self.result.message
        why = " ".join([f"Against {plan.base[:12]}, {cause}".rstrip(".") + ".", *plan.notes])
        tip = plan.branch_tip or plan.base
        history = todays_rules.history(self.run.served, earlier.agent)
        names = (
            self.extends_pull and lineage(self.run.served.mirror, plan.base, tip, history).people
        )
        body = render("withdrawn.md", why=why, names=names)
        if not earlier.number:
            return Ending(self.reply_to.answer("The gain is gone", body, "neutral"), withdrawn)
        comment = self.reply_to.comment(earlier.number, body)
        if names:  # a pull request with a person's commits stays open
            return Ending([comment])
        return Ending([comment, Close(pull=earlier.number, run=self.run.log.run_id)], withdrawn)

    def _push(self) -> Ending:
        run, plan, result, earlier = self.run, self.plan, self.result, self.earlier
        offer = self._offer(OfferState.OPEN)
        offer = offer.replace(
            tip=with_hold(run.served.mirror, result.head) if offer.held else result.head
        )
        if not self.extends_pull:
            last = run.served.pull_of(plan.branch)
            # An open one, made by `--pr` or by an attempt that was killed, becomes the offer's.
            after = (last.number - 1 if last.is_open else last.number) if last else 0
            offer = offer.replace(after=after, number=None)
        pull_request.push(run, plan, result, offer.tip)
        pull = pull_request.describe(run.served, plan, result, offer, self.reply_to).replace(
            ready=bool(earlier and (earlier.draft or earlier.held)),
            said=result.message if run.action in AMENDMENTS else "",
            former_base=earlier.base_branch if earlier else "",
        )
        return Ending([pull, publish.check_run(pull, result, self.reply_to, offer.tip)], offer)

    def _offer(self, state: OfferState) -> Offer:
        offer = pull_request.offer_after(self.run, self.plan, self.result, self.earlier, state)
        held = offer.held or held_ci.is_needed(self.run, self.plan)
        return offer.replace(scheduled=self.scheduled, held=held)


def _is_small(plan: Plan, result: Result) -> bool:
    """An agent's own min_gain says what is worth a review, and a gain at the top can't grow."""
    agent, before, after = plan.agent, result.baseline or 0, result.final or 0
    if agent.builds or agent.min_gain_from(1) or result.stop_reason is StopReason.CEILING:
        return False
    return abs(after - before) < WORTH_REVIEW * abs(before)
