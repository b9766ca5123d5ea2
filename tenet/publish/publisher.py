"""What becomes of a finished run: pushed, kept waiting, withdrawn, or only answered."""

from functools import cached_property

from ..config.models import Agent
from ..errors import ConfigError
from ..github import pulls
from ..github.markdown import render
from ..github.writes.base import Write
from ..github.writes.pull import Close, PullRequest
from ..github.writes.replies import ReplyTarget
from ..judge.preflight import best_score
from ..records import AMENDMENTS, Action, Result, StopReason, Withdrawal
from ..store import offers
from ..store.offers import Offer, OfferState
from ..workspace.git.commits import commits
from . import asking_issues, ci_hold, offer_sync, repair_text, signing
from .commits import builds_on_branch, with_hold
from .lineage import lineage
from .pipeline import Pipeline
from .pull_request import Publication, check_run, describe, report, with_commits

WORTH_REVIEW = 0.01  # of the baseline
WORTH_REVIEW_NEAR_BEST = 0.1  # of the distance from the baseline to the best possible score


class Publisher:
    def __init__(self, run: Pipeline, result: Result, reply_to: ReplyTarget) -> None:
        plan = run.log.plan()
        assert plan, "only a planned run is published"
        self.run, self.destination, self.reply_to = run, run.destination, reply_to
        self.plan, self.result = plan, ci_hold.without_reason(result)

    def publish(self) -> Publication:
        """Push the gain if it is to be pushed, and return the writes that go with that."""
        self.destination.mirror.unbundle(self.run.log.bundles())
        self._save_branch()
        if not self.destination.has_pulls:
            return Publication()
        self.plan = self.plan.replace(branch_tip=self.destination.remote_tip(self.plan))
        result, earlier, action = self.result, self.earlier, self.run.action
        if earlier and earlier.state not in offers.LIVE:
            return self._ended_meanwhile(earlier)
        if result.branch or result.draft:
            base = self.destination.current_base(self.plan)  # it may have been renamed
            self.plan = self.plan.replace(base_branch=base.branch)
            self._refuse_if_reopened()
            return self._wait() or self._push()
        all_dropped = action is Action.DROP and self.plan.start == self.plan.base
        # A gain that waits unpushed has no pull request on which to ask for help.
        cannot_open = action is Action.REBASE and not (self.extends_pull or result.unconfirmed)
        if earlier and (all_dropped or cannot_open or result.withdrawal):
            return self._withdraw(earlier)
        return Publication(self._amendment_report() or report(result, self.reply_to))

    @cached_property
    def earlier(self) -> Offer | None:
        """The offer that the run built on, as it stands now."""
        destination, agent = self.destination, self.plan.agent.name
        if (offer := self.run.unrecorded) and offer.number:
            pull = pulls.pull(destination.repo, offer.number)
            return offer.replace(**offer_sync.changes(destination.repo, offer, pull))
        offer_sync.live_offer(destination, agent)  # brings the stored ones up to date
        known = destination.query(offers.find, list(OfferState), agent)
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

    def _save_branch(self) -> None:
        plan, result = self.plan, self.result
        if (
            result.branch
            and (name := self.destination.save_branch(plan, result.head)) != plan.branch
        ):
            note = f"{plan.branch} is checked out or has other commits, so the gain is on {name}."
            self.result = result.replace(branch=name, notes=(*result.notes, note))
            self.run.log.finish(self.result)

    def _refuse_if_reopened(self) -> None:
        """The run began afresh, and a push would replace what a person has asked to have back."""
        if number := self._reopened_number():
            raise ConfigError(
                f"Pull request {number} was reopened, and this run did not build on it, so "
                "nothing was pushed. Ask again to extend it, or close it first to start afresh."
            )

    def _reopened_number(self) -> int | None:
        destination, plan = self.destination, self.plan
        live = destination.query(offers.live, plan.agent.name)
        if live and live.number and live.taken_by != self.run.log.run_id:
            return live.number
        if self.extends_pull or not plan.branch_tip or builds_on_branch(destination.mirror, plan):
            return None
        pull = destination.pull_of(plan.branch)
        return pull.number if pull and pull.is_open and pull.head.sha == plan.branch_tip else None

    def _wait(self) -> Publication | None:
        """Hold back a scheduled gain that is too small, or one too many."""
        if self.extends_pull or not (self.scheduled and self.destination.is_app):
            return None
        if self.run.request.night_context and is_small(self.plan.agent, self.result):
            why = f"The gain is under {WORTH_REVIEW:.0%}, so it waits for later runs to add to it."
            return self._waiting(self._offer(OfferState.SMALL), why)
        count = self.destination.query(offers.scheduled_open)
        if count >= self.destination.preferences.max_open_pulls:
            why = f"The gain waits its turn: scheduled runs have {count} pull requests open."
            return self._waiting(self._offer(OfferState.READY), why)
        return None

    def _waiting(self, offer: Offer, why: str) -> Publication:
        if why not in self.result.message:  # an earlier attempt may have added it
            message = f"{why} {self.result.message}".strip()
            self.run.log.finish(self.result.replace(message=message))
        return Publication(self.reply_to.answer("The gain waits", why, "neutral"), offer)

    def _ended_meanwhile(self, earlier: Offer) -> Publication:
        if earlier.state is not OfferState.MERGED:
            raise ConfigError("Its pull request was closed meanwhile, so nothing was pushed.")
        why = "The pull request was merged during the run, so nothing was pushed to it."
        if not (self.result.branch and any(round.commit for round in self.result.rounds)):
            return Publication(self.reply_to.answer("It was merged", why, "neutral"))
        rest = self._offer(OfferState.READY).replace(
            id=None, base=self.plan.start, number=None, tip=""
        )
        return self._waiting(rest, f"{why} The new rounds get a pull request of their own.")

    def _withdraw(self, earlier: Offer) -> Publication:
        plan, log = self.plan, self.run.log
        withdrawn = earlier.replace(state=OfferState.WITHDRAWN)
        tip, history = plan.branch_tip or plan.base, log.history(earlier.agent, plan.base_branch)
        mirror, reason = self.destination.mirror, self.result.withdrawal or Withdrawal.NO_GAIN
        names = lineage(mirror, plan.base, tip, history).people if self.extends_pull else ""
        body = repair_text.withdrawn(plan, self.result, reason, names)
        if not earlier.number:
            return Publication(self.reply_to.answer("No gain is left", body, "neutral"), withdrawn)
        comment = self.reply_to.comment(earlier.number, body)
        if names:  # a pull request with a person's commits stays open
            return Publication([comment])
        said = render("not_merged.md", number=earlier.number, reason=reason, plan=plan)
        issues = self.destination.query(asking_issues.told, earlier.number, said)
        return Publication(
            [comment, Close(pull=earlier.number, run=log.run_id), *issues], withdrawn
        )

    def _amendment_report(self, pushed: Offer | None = None) -> list[Write]:
        """How an amendment of an open pull request went. Empty for any other run."""
        earlier, steer = self.earlier, self.run.request.steer
        if not (steer.action in AMENDMENTS and earlier and earlier.number):
            return []
        was = self.run.log_of(earlier).result()
        measured = repair_text.measured(was, self.result, pushed.held) if was and pushed else ""
        body = repair_text.report(steer, self.plan, self.result, self.reply_to.page, measured)
        return [self.reply_to.comment(earlier.number, body)]

    def _issue_updates(self, pull: PullRequest) -> list[Write]:
        """What a build's issue says about it must stay true when its pull request changes."""
        number = self.earlier and self.earlier.number
        if not (number and self.plan.agent.builds and self.reply_to.on_pull):
            return []
        said = "" if self.result.branch else " ".join(self.result.draft_reasons)
        shown = pull.replace(said=said, reply_to=self.reply_to.replace(issue=None))
        body = render("delivered.md", pull=shown, number=number, closed=False)
        return self.destination.query(asking_issues.comments, number, body)

    def _push(self) -> Publication:
        offer = self._offer_to_push()
        destination, plan, result, earlier = self.destination, self.plan, self.result, self.earlier
        tip = offer.tip
        if not self.extends_pull:
            last = destination.pull_of(plan.branch)
            # An open one, made by an attempt that was killed, becomes the offer's.
            after = (last.number - 1 if last.is_open else last.number) if last else 0
            offer = offer.replace(after=after, number=None)
        # Renewing the lease stops a worker that was paused and has lost it.
        destination.push(tip, plan.branch, plan.branch_tip, self.run.log.lease.renew)
        if offer.held:
            self.run.log.finish(result.as_draft(ci_hold.REASON))
        pull = describe(destination, plan, result, offer, self.reply_to).replace(
            ready=bool(earlier and (earlier.draft or earlier.held)),
            former_base=earlier.base_branch if earlier else "",
            commits=tuple(c.id for c in commits(destination.mirror, plan.base, tip) if c.own),
        )
        if said := self._amendment_report(offer):
            pull = pull.replace(reply_to=self.reply_to.replace(issue=None))
        elif self.run.action is Action.REBASE:  # it opens a gain that has waited
            pull = pull.replace(gained=True)
        check = check_run(pull, result, self.reply_to, tip)
        return Publication([pull, check, *said, *self._issue_updates(pull)], offer)

    def _offer_to_push(self) -> Offer:
        """With the tip to push: signed where the repository requires it, and held where needed."""
        destination, base, branch = self.destination, self.plan.base, self.plan.branch
        if signs := signing.is_required(destination, self.plan.base_branch, branch):
            log = self.run.log
            self.plan, self.result = signing.sign_run(destination, log, self.plan, self.result)
        offer = self._offer(OfferState.OPEN)
        if not offer.held:
            return offer.replace(tip=offer.head)
        hold = with_hold(destination.mirror, offer.head)
        return offer.replace(
            tip=signing.signed_tip(destination, base, hold, branch) if signs else hold
        )

    def _offer(self, state: OfferState) -> Offer:
        """The offer that the run built on, or a new one, with what the run has added."""
        run, plan, result = self.run, self.plan, self.result
        facts = {"run_id": run.log.run_id, "base": plan.base, "head": result.head, "state": state}
        facts |= {"branch": plan.branch, "base_branch": plan.base_branch, "draft": result.draft}
        before = self.earlier or Offer.model_validate(facts | {"agent": plan.agent.name})
        offer = with_commits(self.destination.mirror, before.replace(**facts), result.rounds)
        held = before.held or ci_hold.is_needed(self.destination, run.log, plan)
        if run.action is Action.DROP:
            offer = offer.replace(dropped=(*offer.dropped, *{*before.patches} - {*offer.patches}))
        if run.action is Action.RUN:
            spec = plan.agent.builds and ci_hold.has_outsiders_spec(run.log)
            task = "" if run.request.from_spec else run.request.task
            offer = offer.replace(task=task, outsider=spec or run.request.steer.outsider)
            held = held or spec
        asked_in = None if self.reply_to.on_pull else self.reply_to.issue
        issue = run.request.issue or offer.issue or asked_in
        return offer.replace(issue=issue, held=held, scheduled=self.scheduled, tried="")


def is_small(agent: Agent, result: Result) -> bool:
    """An agent's own min_gain says what is worth a review, and a gain at the top can't grow."""
    before, after = result.baseline or 0, result.final or 0
    if agent.builds or agent.min_gain_from(1) or result.stop_reason is StopReason.CEILING:
        return False
    gain, best = abs(after - before), best_score(agent, before)
    if best is not None and gain >= WORTH_REVIEW_NEAR_BEST * abs(best - before):
        return False
    return gain < WORTH_REVIEW * abs(before)
