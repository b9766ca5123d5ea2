"""One run from its request to its result: choose the branch, freeze the plan, play the rounds.

The CLI and the service both call `branch`, `plan` and `play`, and hand the result to a `Publisher`.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ..config.load import Loaded
from ..config.models import Agent
from ..errors import ConfigError
from ..github.pulls import Pull
from ..records import AMENDMENTS, Action, Plan, Request, Result
from ..run.build.placing import without_checks
from ..run.checkpoints import store_plan
from ..run.context import Guidance, Host, Listener
from ..run.kinds.rebase import Conflict
from ..run.run import run_agent
from ..stop import Stop
from ..store import offers
from ..store.offers import Offer
from ..store.runs import RunLog
from ..text import render
from . import offer_sync, todays_rules
from .branch import Branch, BranchPolicy
from .commits import PurgedCommitError, carry_over, last_work_commit
from .conflicts import find_conflict
from .destination import BaseCommit, Destination
from .lineage import with_base_merged


@dataclass
class Pipeline:
    """Each step stores its outcome, so that another process can go on from there."""

    destination: Destination
    log: RunLog
    request: Request
    base: BaseCommit  # where a run that is planned now starts
    unrecorded: Offer | None = field(default=None, init=False)  # see `offer`

    @property
    def action(self) -> Action:
        return self.request.steer.action

    @cached_property
    def offer(self) -> Offer | None:
        """What the run builds on: the agent's live offer, or an open pull request without one."""
        if not self.destination.has_pulls:
            return None
        offer, pull = offer_sync.live_offer(self.destination, self.request.agent)
        if offer is None:
            return self._unrecorded_offer()
        self._refuse_if_retargeted(offer, pull)
        self.destination.mirror.unbundle(self.log_of(offer).bundles())
        with self.log.lease.write() as session:
            return offers.amend(session, offer, taken_by=self.log.run_id)

    @cached_property
    def past_offers(self) -> list[Offer]:
        if not self.destination.has_pulls:
            return []
        return offer_sync.past_offers(self.destination, self.request.agent, self.base)

    def steered_offer(self) -> Offer:
        """The stored offer that a command on a pull request is about."""
        offer = self.offer
        if not (offer and offer.id and self.request.steer.pull in (None, offer.number)):
            raise ConfigError("This pull request is no longer open. Reopen it first.")
        return offer

    def log_of(self, offer: Offer) -> RunLog:
        """The log of the finished run that last measured the offer."""
        return RunLog(self.log.lease, offer.run_id)

    def branch(self, agent: str) -> Branch:
        offer = self.offer  # first, since it brings the stored offers up to date
        history = self.log.history(agent, self.base.branch)
        refused = offer_sync.refused_patches(self.past_offers)
        return BranchPolicy(self.destination, self.base.commit, history, refused).choose(
            agent, offer
        )

    def plan(self, loaded: Loaded, eval_commit: str, branch: Branch, *notes: str) -> Plan:
        """Freeze and store everything that the rounds depend on."""
        mirror, request, base = self.destination.mirror, self.request, self.base
        start, carried = self._start(loaded.agent.name, branch)
        rounds = request.rounds or loaded.agent.agent.rounds
        task = "" if request.from_spec else request.task
        closed = offer_sync.recently_closed(self.past_offers)
        notes = (
            *loaded.warnings,
            *base.notes,
            *notes,
            *branch.notes,
            *carried,
            *request.context.notes,
        )
        plan = Plan(
            agent=self.with_chosen_model(loaded.agent),
            rounds=rounds,
            budget_usd=self.budget(loaded.agent, rounds),
            task=render("steer/lessons.md", task=task, closed=closed) if closed else task,
            base=base.commit,
            base_branch=base.branch,
            start=with_base_merged(mirror, base.commit, start),
            eval_commit=eval_commit,
            branch=branch.name,
            branch_tip=branch.tip,
            notes=tuple(dict.fromkeys(notes)),
        )
        store_plan(self.log, mirror, plan, plan.start)
        return plan

    def play(self, host: Host, listener: Listener, stop: Stop, guidance: Guidance) -> Result:
        """Play and confirm, until there is a result that the base and its rules still allow."""
        while True:
            todays_rules.follow_changes(self.destination, self.log)
            if result := self.log.result():
                return result
            result = self._run_agent(host, listener, stop, guidance)
            self.destination.refresh()
            if not (result.branch or result.draft):
                return result

    def with_chosen_model(self, agent: Agent) -> Agent:
        if not (model := self.destination.preferences.model):
            return agent
        return agent.model_copy(update={"coder": agent.coder.model_copy(update={"model": model})})

    def budget(self, agent: Agent, rounds: int) -> float:
        asked, cap = self.request.budget_usd, self.destination.preferences.run_budget_usd
        budget = agent.budget_for(rounds) if asked is None else asked
        return budget if cap is None else min(budget, cap)

    def _run_agent(self, host: Host, listener: Listener, stop: Stop, guidance: Guidance) -> Result:
        mirror = self.destination.mirror
        plan = todays_rules.leave_out_forbidden(self.log, mirror, host)
        if self.action in AMENDMENTS:
            earlier = self.log_of(self.steered_offer()).result()
            assert earlier, "an offer comes from a finished run"
            conflict = self._conflict(plan)
            return run_agent(self.log, mirror, host, listener, stop, Guidance(), earlier, conflict)
        refused = offer_sync.refused_patches(self.past_offers)
        guidance = replace(guidance, veto=partial(offer_sync.veto, mirror, refused, plan.base))
        return run_agent(self.log, mirror, host, listener, stop, guidance)

    def _conflict(self, plan: Plan) -> Conflict | None:
        """Found again each time, because a force-push can move a run to another base."""
        if not (self.action is Action.REBASE and plan.rounds and plan.branch_tip):
            return None
        history = self.log.history(plan.agent.name, plan.base_branch)
        return find_conflict(self.destination.mirror, plan.base, plan.branch_tip, history)

    def _unrecorded_offer(self) -> Offer | None:
        found = offer_sync.pulls_of_agent(self.destination, self.request.agent)
        if pull := next((pull for pull in found if pull.is_open), None):
            self.unrecorded = offer_sync.offer_from(pull, self.request.agent, self.base)
            self._refuse_if_retargeted(self.unrecorded, pull)
        return self.unrecorded

    def _refuse_if_retargeted(self, offer: Offer, pull: Pull | None) -> None:
        if self.action is Action.CI or pull is None:
            return
        if offer_sync.is_retargeted(offer, pull, self.base.branch):
            raise ConfigError(
                f"Pull request {pull.number} was retargeted to {pull.base.ref}, and Tenet measures "
                f"against {self.base.branch}, so it left it as it is. Merge it, close it, or "
                "change its base back."
            )

    def _start(self, agent: str, branch: Branch) -> tuple[str, tuple[str, ...]]:
        """The branch's start, or what the last run won on top of it and did not publish."""
        mirror, base = self.destination.mirror, self.base.commit
        start = without_checks(mirror, base, branch.start)
        stood = last_work_commit(mirror, base, branch.tip or start)
        won = self._unpublished(branch)
        if won and (start == base or mirror.is_ancestor(stood, won)):
            with suppress(PurgedCommitError):
                history = self.log.history(agent, self.base.branch)
                carried, notes = carry_over(mirror, won, base, history)
                return carried or start, notes
        return start, ()

    def _unpublished(self, branch: Branch) -> str | None:
        """What the last run won, if it was killed, was not confirmed or could not push."""
        mirror, previous = self.destination.mirror, self.log.previous()
        if not (previous and (plan := previous.plan()) and mirror.resolve(plan.base)):
            return None
        if (result := previous.result()) and not (result.unconfirmed or previous.failed()):
            return None
        if branch.restarted and plan.branch_tip and plan.start != plan.base:
            return None  # it builds on commits that were turned down
        mirror.unbundle(previous.bundles())
        # Commits that were on the branch don't count: if they are gone, somebody removed them.
        carried = None if plan.branch_tip else plan.start
        return next((r.commit for r in reversed(previous.rounds()) if r.commit), carried)
