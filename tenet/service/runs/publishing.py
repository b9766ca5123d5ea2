"""What becomes of a finished run: pushed, held, kept waiting, withdrawn, or only answered."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...agents.branch import with_hold, without_hold
from ...agents.records import Plan, Request, Result, StopReason
from ...errors import ConfigError
from ...github import publish
from ...github.client import repeatable
from ...github.markdown import render
from ...github.scorecard import scorecard
from ...github.writes.asker import Asker
from ...github.writes.base import Write
from ...github.writes.close import Close
from ...github.writes.comment import Comment
from ...steer.action import Action
from ...steer.commits import bare, builds_on, commits, numbered, patch_id, people
from ...store import offers
from ...store.offers import Offer, State
from ...store.runs import RunLog
from ...text import one_line
from ..repos.served import Site

WORTH_REVIEW = 0.01  # of the baseline
SUBJECTS = 10


@dataclass(frozen=True)
class Ending:
    """It is stored in the transaction that closes the run's ticket."""

    writes: Sequence[Write] = ()
    offer: Offer | None = None


@dataclass
class Publisher:
    site: Site
    log: RunLog
    request: Request
    asker: Asker
    plan: Plan
    result: Result

    def publish(self) -> Ending:
        result, was, action = self.result, self.was, self.request.steer.action
        if was and was.state not in offers.LIVE:
            return self._overtaken(was)
        self.site.mirror.unbundle(self.log.bundles())
        if result.branch or result.draft:
            self._follow_rename()
            self._spare_reopened()
            return self._wait() or self._push()
        emptied = action is Action.DROP and self.plan.start == self.plan.base
        spent = action is Action.REBASE and not result.unconfirmed
        if was and (emptied or spent):
            return self._withdraw(was)
        return Ending(publish.report(result, self.asker))

    @cached_property
    def was(self) -> Offer | None:
        """The offer that the run built on, as it stands now."""
        self.site.offer_of(self.plan.agent.name)
        with self.log.lease.store.read() as session:
            known = offers.find(session, self.site.repository.id, list(State), self.plan.agent.name)
        return next((offer for offer in known if offer.taken_by == self.log.run_id), None)

    @property
    def is_open(self) -> bool:
        return bool(self.was and self.was.state is State.OPEN)

    @property
    def scheduled(self) -> bool:
        if self.was and (self.is_open or self.request.steer.action is Action.REBASE):
            return self.was.scheduled
        return self.request.shift is not None

    def _follow_rename(self) -> None:
        site, plan = self.site, self.plan
        if site.tip_of(plan.base_branch):
            return
        if not site.mirror.is_ancestor(plan.base, site.base):
            raise ConfigError(
                f"{plan.base_branch} was deleted during the run, so nothing was pushed. "
                f"Ask again to measure against {site.default_branch}."
            )
        self.plan = plan.model_copy(update={"base_branch": site.default_branch})

    def _spare_reopened(self) -> None:
        """The run began afresh, and a push would replace what a person has asked to have back."""
        site, plan = self.site, self.plan
        with self.log.lease.store.read() as session:
            live = offers.live(session, site.repository.id, plan.agent.name)
        number = live.number if live and live.taken_by != self.log.run_id else None
        if not (number or self.is_open) and plan.branch_tip and not self._carries:
            pull, unmoved = site.pull_of(plan.branch), site.tip_of(plan.branch) == plan.branch_tip
            number = pull.number if pull and pull.is_open and unmoved else None
        if number:
            raise ConfigError(
                f"Pull request {number} was reopened, and this run did not build on it, so "
                "nothing was pushed. Ask again to extend it, or close it first to start afresh."
            )

    @cached_property
    def _carries(self) -> bool:
        """Whether the run built on what its branch held."""
        mirror, plan, tip = self.site.mirror, self.plan, self.plan.branch_tip
        return bool(tip and mirror.resolve(tip) and builds_on(mirror, plan.base, plan.start, tip))

    def _wait(self) -> Ending | None:
        if self.is_open or not self.scheduled:
            return None
        with self.log.lease.store.read() as session:
            count = offers.scheduled_open(session, self.site.repository.id)
        if self.request.shift and is_small(self.plan, self.result):
            why = f"The gain is under {WORTH_REVIEW:.0%}, so it waits for later runs to add to it."
            return self._waiting(self._offer(State.SMALL), why)
        if count >= self.site.chosen.max_open_pulls:
            why = f"The gain waits its turn: scheduled runs have {count} pull requests open."
            return self._waiting(self._offer(State.READY), why)
        return None

    def _waiting(self, offer: Offer, why: str) -> Ending:
        if why not in (said := self.result.message):
            self.log.finish(self.result.model_copy(update={"message": f"{why} {said}".strip()}))
        return Ending(self.asker.answer("The gain waits", why, "neutral"), offer)

    def _overtaken(self, was: Offer) -> Ending:
        if was.state is not State.MERGED:
            raise ConfigError("Its pull request was closed meanwhile, so nothing was pushed.")
        why = "The pull request was merged during the run, so nothing was pushed to it."
        if not (self.result.branch and any(round.commit for round in self.result.rounds)):
            return Ending(self.asker.answer("It was merged", why, "neutral"))
        rest = self._offer(State.READY).but(id=None, base=self.plan.start, number=None, tip="")
        return self._waiting(rest, f"{why} The new rounds get a pull request of their own.")

    def _withdraw(self, was: Offer) -> Ending:
        plan, result = self.plan, self.result
        cause = "none of its commits is left" if plan.start == plan.base else result.message
        why = " ".join([f"Against {plan.base[:12]}, {cause}".rstrip(".") + ".", *plan.notes])
        names = self.is_open and people(self.site.mirror, plan.base, plan.branch_tip or plan.base)
        body = render("withdrawn.md", why=why, names=names)
        if not was.number:
            return Ending(
                self.asker.answer("The gain is gone", body, "neutral"),
                was.but(state=State.WITHDRAWN),
            )
        said = Comment(issue=was.number, name=self.asker.name, body=body)
        if names:
            return Ending([said])
        return Ending(
            [said, Close(pull=was.number, run=self.log.run_id)], was.but(state=State.WITHDRAWN)
        )

    def _push(self) -> Ending:
        site, plan, result, offer = self.site, self.plan, self.result, self._offer(State.OPEN)
        tip = with_hold(site.mirror, result.head) if offer.held else result.head
        if not self.is_open:
            last = site.pull_of(plan.branch)
            offer = offer.but(after=last.number - last.is_open if last else 0, number=None)
        push(site, self.log, plan, result, tip)
        said = "" if self.request.steer.action in (Action.RUN, Action.MORE) else result.message
        ready = bool(self.was and (self.was.draft or self.was.held))
        offer = offer.but(tip=tip)
        former = self.was.base_branch if self.was else ""
        return Ending(shown(site, plan, result, offer, self.asker, ready, said, former), offer)

    def _offer(self, state: State) -> Offer:
        plan, result, request, mirror = self.plan, self.result, self.request, self.site.mirror
        facts = {"run_id": self.log.run_id, "base": plan.base, "head": result.head, "state": state}
        was = self.was or Offer.model_validate(facts | {"agent": plan.agent.name, "branch": ""})
        found = commits(mirror, plan.base, bare(mirror, plan.base, result.head))
        numbers, before = numbered(found, result.rounds, was.numbers, was.rounds)
        own = [commit for commit in found if commit.fingerprint in numbers]
        spans = [*((f"{c.id}^", c.id) for c in own), *((plan.base, c.id) for c in found[-1:])]
        patches = tuple(filter(None, (patch_id(mirror, *span) for span in spans)))
        gone = set(was.patches) - set(patches) if request.steer.action is Action.DROP else ()
        if request.steer.action is Action.RUN:
            task = "" if request.from_spec else request.task
            was = was.but(task=task, outsider=request.steer.outsider)
        return was.but(
            **facts,
            branch=plan.branch,
            base_branch=plan.base_branch,
            issue=request.issue or was.issue,
            scheduled=self.scheduled,
            held=was.held or self.site.chosen.hold_ci or self._on_hold() or from_outside(self.log),
            draft=result.draft,
            rounds=before + len(result.rounds),
            numbers=numbers,
            subjects=tuple(f"It offered: {c.subject}" for c in own[-SUBJECTS:]),
            patches=patches,
            dropped=(*was.dropped, *gone),
            tried="",
        )

    def _on_hold(self) -> bool:
        """The branch itself says so, whatever has become of the offer that it was pushed for."""
        tip = self.plan.branch_tip
        return bool(tip and self._carries and without_hold(self.site.mirror, tip) != tip)


def from_outside(log: RunLog) -> bool:
    """Whether an outsider's text led to code: a build's checks, or a kept round.

    Also where the run took up the rounds of earlier runs that could not deliver them.
    """
    request = log.request()
    while not (
        request.steer.outsider and (request.from_spec or any(r.commit for r in log.rounds()))
    ):
        if (previous := log.previous()) is None:
            return False
        if (result := previous.result()) and not (result.unconfirmed or previous.failed()):
            return False
        log, request = previous, previous.request()
    return True


def push(site: Site, log: RunLog, plan: Plan, result: Result, tip: str) -> None:
    def attempt() -> None:
        remote = site.origin.remote("write")
        log.lease.renew()  # a worker that was paused stops here
        publish.push(site.mirror, remote, plan, result, tip)

    repeatable(attempt)


def is_small(plan: Plan, result: Result) -> bool:
    """An agent's own min_gain says what is worth a review, and a gain at the top can't grow."""
    agent, before, after = plan.agent, result.baseline or 0, result.final or 0
    if agent.builds or agent.min_gain_from(1) or result.stop_reason is StopReason.CEILING:
        return False
    return abs(after - before) < WORTH_REVIEW * abs(before)


def shown(
    site: Site,
    plan: Plan,
    result: Result,
    offer: Offer,
    asker: Asker,
    ready: bool,
    said: str,
    former_base: str = "",
) -> list[Write]:
    """Rounds are numbered through all of a pull request's runs, so `drop N` has one meaning."""
    before = offer.rounds - len(result.rounds)
    rounds = tuple(r.model_copy(update={"number": r.number + before}) for r in result.rounds)
    earlier = tuple(
        f"Round {n}: {c.subject}"
        if (n := offer.numbers.get(c.fingerprint))
        else f"{one_line(c.person)}: {c.subject}"
        for c in commits(site.mirror, plan.base, plan.start)
        if c.parents == 1
    )
    counted = result.model_copy(update={"rounds": rounds, "earlier_commits": earlier})
    held = (
        render("held.md", outsider=offer.outsider or not site.chosen.hold_ci) if offer.held else ""
    )
    pull = publish.pull_request(plan, result, asker, offer.issue, held)
    card = scorecard(counted, asker.page)
    facts = {"scorecard": card, "ready": ready, "said": said, "former_base": former_base}
    pull = pull.model_copy(update=facts)
    return [pull, publish.check_run(pull, result, asker, offer.tip)]


def release(site: Site, log: RunLog, offer: Offer, seen: str, asker: Asker) -> Ending:
    """Take the holding commit off, so that CI runs on the very commit that was measured."""
    earlier = RunLog(log.lease, offer.run_id)
    plan, result, tip = earlier.plan(), earlier.result(), site.tip_of(offer.branch)
    assert plan and result, "an offer comes from a finished run"
    if not offer.held:
        return Ending(asker.progress("CI is not held on this pull request."))
    if tip != seen and not (seen == offer.tip and tip == offer.head):
        raise ConfigError("The branch has changed since you asked. Read the new commits first.")
    if tip == offer.tip:  # otherwise a person has pushed, which started CI
        held = plan.model_copy(update={"branch_tip": tip})
        push(site, log, held, result, result.head)
    offer = offer.but(held=False, tip=offer.head)
    asker = asker.model_copy(update={"page": site.service.run_url(site.repository, offer.run_id)})
    return Ending(shown(site, plan, result, offer, asker, True, "CI is released."), offer)
