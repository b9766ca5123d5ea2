"""Maintaining pull requests: rebase stale ones, mend red ones, merge green ones, open the rest."""

import logging

from sqlalchemy.orm import Session

from ...errors import TenetError
from ...github import pulls
from ...github.client import Refused
from ...github.markdown import render
from ...github.protection import protection_of
from ...github.pulls import Pull
from ...github.writes.base import Write
from ...github.writes.pull import Enqueue, not_merged
from ...github.writes.replies import Comment, ReplyTarget
from ...publish import offer_sync
from ...publish.commits import contains_change
from ...publish.lineage import lineage
from ...publish.todays_rules import rules_of
from ...records import Action, Request, RequestDetails
from ...run.assemble import JudgeInputs
from ...run.branch_rules import breaches
from ...store import offers, repairs, runs
from ...store.leases import Lease
from ...store.memos import Memos
from ...store.offers import Offer, OfferState
from ...store.queue import outbox, tickets
from ...store.runs import RunLog
from ...workspace.git.commits import merge_base
from .. import stopping
from .merged_branches import delete_merged_branches
from .red_ci import RedCi
from .served import ServedRepo

log = logging.getLogger(__name__)


def maintain(served: ServedRepo, lease: Lease) -> None:
    if idle := served.query(_idle_offers, [OfferState.OPEN, OfferState.READY]):
        served.fetch()
    for offer in idle:
        if offer.state is OfferState.OPEN:
            _repair_or_merge(served, lease, offer.agent)
    room = served.preferences.max_open_pulls - served.query(offers.scheduled_open)
    for offer in reversed(served.query(_idle_offers, [OfferState.READY])):
        if not offer.scheduled:
            _queue_rebase(served, lease, offer, offer.head)
        elif room > 0 and _queue_rebase(served, lease, offer, offer.head):
            room -= 1
    delete_merged_branches(served)


def _idle_offers(session: Session, repository_id: int, states: list[OfferState]) -> list[Offer]:
    """Those of agents that may run, and have no run queued or under way."""
    busy = tickets.busy_agents(session, repository_id)
    return [
        offer
        for offer in offers.find(session, repository_id, states)
        if offer.agent.lower() not in busy
        and not stopping.refusal(session, repository_id, offer.agent)
    ]


def _repair_or_merge(served: ServedRepo, lease: Lease, agent: str) -> None:
    offer, pull = offer_sync.live_offer(served, agent)
    if not (offer and pull) or offer_sync.is_retargeted(offer, pull, served.default_branch):
        return
    if not served.mirror.resolve(tip := pull.head.sha):
        return  # pushed since the fetch
    if needs_repair := _needs_repair(served, lease, offer, tip):
        # Tried again on each new base: the rebase of an earlier day may have met other rules.
        _queue_rebase(served, lease, offer, f"{served.base}-{tip}")
    elif _is_stale(served, pull):
        _queue_rebase(served, lease, offer, tip)
    elif (
        needs_repair is False and served.preferences.auto_merge and _may_merge(served, offer, pull)
    ):
        _merge(served, lease, offer, pull)
    elif served.preferences.repair_pulls and tip == offer.head:
        _mend_red_ci(served, lease, offer, pull.number)


def _needs_repair(served: ServedRepo, lease: Lease, offer: Offer, tip: str) -> bool | None:
    """Whether a branch holds a purged commit, or one of Tenet's that today's rules forbid.

    None where today's rules can't be read, and so nothing may be merged.
    """
    run_log, mirror, base = RunLog(lease, offer.run_id), served.mirror, served.base
    try:
        if lineage(mirror, base, tip, run_log.history(offer.agent, served.default_branch)).purged:
            return True
        if (last := run_log.plan()) and last.eval_commit != last.base:
            mirror.unbundle(run_log.bundles())
        loaded, evals = served.load_agent(offer.agent, last, base)
        host = served.service.host_for(served.row)
        rules = rules_of(JudgeInputs(loaded.agent, base, evals), mirror, host, Memos(lease))
        return bool(breaches(mirror, rules, merge_base(mirror, tip, base) or base, tip))
    except TenetError as error:
        log.warning("#%s can't be checked against today's rules: %s", offer.number, error)
        return None


def _is_stale(served: ServedRepo, pull: Pull) -> bool:
    """In conflict, or with nothing that the base lacks, or against a former default branch."""
    mirror, base, tip = served.mirror, served.base, pull.head.sha
    if pull.base.ref != served.default_branch:
        return True
    fork = merge_base(mirror, tip, base)
    return bool(fork) and fork != base and contains_change(mirror, base, fork, tip) is not False


def _queue_rebase(served: ServedRepo, lease: Lease, offer: Offer, tip: str) -> bool:
    """False if it was tried: on this tip, or for an offer that waits, on this base too."""
    attempt = tip if offer.number else f"{served.base}-{tip}"
    if attempt == offer.tried:
        return False
    with lease.write() as session:
        offers.amend(session, offer, tried=attempt)
        _queue(session, served, offer, Action.REBASE)
    return True


def _mend_red_ci(served: ServedRepo, lease: Lease, offer: Offer, number: int) -> None:
    """One run for each commit, whatever number of checks fail on it and of events report that."""
    ci = RedCi(served, offer, offer.head)
    if ci.refusal or served.query(repairs.fix_was_tried, number, offer.head):
        return
    if not ((failing := ci.failing(asked=False)) and ci.is_settled):
        return
    with lease.write() as session:
        if repairs.attempts_left(session, served.id, number, Action.FIX) > 0:
            _queue(session, served, offer, Action.FIX)
        else:
            body = render("still_red.md", names=[each.name for each in failing], head=offer.head)
            outbox.put(session, served.id, [Comment(issue=number, name="still-red", body=body)])


def _queue(session: Session, served: ServedRepo, offer: Offer, action: Action) -> None:
    """The coder may read the task again, so an outsider's task holds CI again.

    Later commands take the issue's links and images from this request.
    """
    steer = RequestDetails(action=action, pull=offer.number, head=offer.head)
    steer = steer.replace(outsider=offer.outsider)
    context = runs.request_of(session, served.id, offer.run_id).context
    request = Request(agent=offer.agent, task=offer.task, steer=steer, context=context)
    reply_to = ReplyTarget(
        name=f"{action}-{offer.id}-{offer.run_id}",
        agent=offer.agent,
        issue=offer.number or offer.issue,
        on_pull=bool(offer.number),
        quiet=True,
    )
    tickets.add(session, served.id, request, reply_to.model_dump(mode="json"))


def _may_merge(served: ServedRepo, offer: Offer, pull: Pull) -> bool:
    if offer.held or offer.draft or pull.draft or pull.head.sha != offer.head:
        return False
    repo = served.repo_with(statuses="read")
    green = pulls.is_green(repo, offer.head, served.app.identity["id"])
    return green and not pulls.objected(repo, pull.number)


def _merge(served: ServedRepo, lease: Lease, offer: Offer, pull: Pull) -> None:
    protection, writes = protection_of(served.repo, pull.base.ref), list[Write]()
    if protection.merge_queue:
        writes = [Enqueue(pull=pull.number, head=offer.head)]
    else:
        try:
            pulls.merge(served.repo_with(contents="write"), pull.number, offer.head, protection)
        except Refused as refusal:
            log.warning("#%s is not merged: %s", pull.number, refusal)
            writes = [not_merged(pull.number, refusal)]
    with lease.write() as session:
        outbox.put(session, served.id, writes)
