"""A queued run, from wherever it stands to published. Every step can be taken again."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from sqlalchemy.orm import Session

from ...config.models import Direction
from ...errors import ConfigError
from ...github.client import Unavailable
from ...github.writes.reply_target import ReplyTarget
from ...night import nights
from ...night.guidance import guidance_for, lower_priority
from ...night.learning.mining import mine_runs
from ...publish import pull_request as publish
from ...publish.branch_rules import leave_out_forbidden
from ...publish.veto import refused_patches, veto
from ...records import AMENDMENTS, Action, Plan, Result, StopReason
from ...run.context import Guidance
from ...run.run import run_agent
from ...stop import Stop
from ...store import leases, offers, runs
from ...store.offers import OfferState
from ...store.queue import outbox
from ...store.tables import RunRow, TicketRow
from ..repos import recheck
from ..repos.served import SUBMODULES_NOTE
from . import held_ci, scoring, stopping, todays_rules
from .planning import make_plan
from .progress import Reporter
from .publishing import Publisher
from .queued import Ending, QueuedRun

OPENING_LEASE = "/opening"  # no agent can have this name


def advance(run: QueuedRun, stop: Stop) -> None:
    _check_allowed(run)
    run.served.fetch()
    if run.asked_by and run.action in (Action.CI, Action.SCORE):
        _answer_without_rounds(run, run.asked_by, stop)
        return
    result = _result(run, stop)
    _check_allowed(run)
    plan, reply_to = run.log.plan(), run.reply_to()
    if plan and reply_to:
        _publish(run, plan, _with_submodule_hint(run, result), reply_to, stop)
        return
    if plan and result.branch:  # the demo's
        run.served.mirror.unbundle(run.log.bundles())
        publish.push(run.served.mirror, run.served.remote("write"), plan, result)
    _close(run, Ending(publish.report(result, reply_to) if reply_to else []))


def fail(run: QueuedRun, message: str) -> None:
    """End the run for good, and say why."""
    plan, reply_to, agent = run.log.plan(), run.reply_to(), run.request.agent
    if run.log.result():
        what, hints = f"publish {agent}", []
    else:
        what = f"run {agent}" if run.action is Action.RUN else f"do /tenet {run.action}"
        hints = [note for note in plan.notes if note.startswith(SUBMODULES_NOTE)] if plan else []
    with run.log.lease.write() as session:
        runs.abandon(session, run.log.run_id, message)
    writes = (
        reply_to.failed(f"Tenet could not {what}", "\n".join([message, *hints])) if reply_to else []
    )
    _close(run, Ending(writes), message)


def halt(run: QueuedRun, why: str) -> None:
    """End a run that was stopped, and deliver nothing."""
    with run.log.lease.write() as session:
        stopping.end(session, session.get_one(TicketRow, run.log.run_id), why)
        _after_end(session, run)


def _check_allowed(run: QueuedRun) -> None:
    """A run that has begun goes on under a pause, so that what it has won is delivered."""
    with run.log.lease.store.read() as session:
        halted = session.get_one(TicketRow, run.log.run_id).halt
        refusal = stopping.refusal(session, run.served.id, run.request.agent)
    if halted:
        raise stopping.Halted(halted)
    if refusal and not (run.log.plan() or run.log.result()):
        raise ConfigError(refusal)


def _result(run: QueuedRun, stop: Stop) -> Result:
    """Play and confirm, until there is a result that the default branch still allows."""
    while True:
        todays_rules.follow(run.served, run.log)
        if result := run.log.result():
            return result
        if (result := _play(run, stop)).branch or result.draft:
            run.served = run.served.refreshed()
            run.served.fetch()


def _play(run: QueuedRun, stop: Stop) -> Result:
    service, mirror = run.served.service, run.served.mirror
    if run.request.night_context:
        lower_priority()
    host, reporter = (
        service.host_for(run.served.row),
        Reporter(service, run.log, run.reply_to(), stop),
    )
    if run.log.plan() is None and (ended := make_plan(run, host, reporter, stop)):
        return ended
    plan = run.log.plan()
    assert plan, "it was stored above, or by an earlier attempt"
    reporter.show()
    plan = leave_out_forbidden(run.log, mirror, host)
    if run.action in AMENDMENTS:
        earlier = run.log_of(run.steered_offer()).result()
        assert earlier, "an offer comes from a finished run"
        return run_agent(run.log, mirror, host, reporter, stop, Guidance(), earlier)
    refused = refused_patches(run.served.query(offers.find, list(OfferState), run.request.agent))
    guidance = replace(guidance_for(run.log), veto=partial(veto, mirror, refused, plan.base))
    return run_agent(run.log, mirror, host, reporter, stop, guidance)


def _with_submodule_hint(run: QueuedRun, result: Result) -> Result:
    """A failure before the first round shows only its message, and none of the notes."""
    if result.stop_reason is not StopReason.ERROR or result.rounds or result.branch:
        return result
    message = "\n".join([result.message, *run.served.submodule_notes(result.base)])
    return result.replace(message=message)


def _publish(run: QueuedRun, plan: Plan, result: Result, reply_to: ReplyTarget, stop: Stop) -> None:
    run.served = run.served.refreshed()
    publisher = Publisher(run, reply_to, plan, result)
    with ExitStack() as stack:
        # Scheduled runs count the open pull requests and add theirs one at a time.
        if result.branch and publisher.scheduled:
            turn = leases.hold(run.log.lease.store, run.served.id, OPENING_LEASE, stop)
            try:
                stack.enter_context(turn)
            except leases.Busy:
                raise Unavailable("Another scheduled run is being published.") from None
        _close(run, publisher.publish())
    if publisher.extends_pull and not (result.branch or run.request.is_upkeep):
        with run.log.lease.write() as session:  # it was not pushed to, and may need repair
            recheck.pulls(session, run.served.id)


def _answer_without_rounds(run: QueuedRun, reply_to: ReplyTarget, stop: Stop) -> None:
    steer = run.request.steer
    is_ci = run.action is Action.CI
    ending = held_ci.release(run, reply_to) if is_ci else scoring.score(run, reply_to, stop)
    result = Result(
        agent=run.request.agent,
        metric="",
        direction=Direction.MAXIMIZE,
        stop_reason=StopReason.ROUNDS,
        message=f"/tenet {run.action} is answered on pull request {steer.pull}.",
        base=steer.head,
        head=steer.head,
    )
    run.log.finish(result)
    _close(run, ending)


def _close(run: QueuedRun, ending: Ending, problem: str = "") -> None:
    with run.log.lease.write() as session:
        if ending.offer:
            offers.save(session, run.served.id, ending.offer)
        outbox.put(session, run.served.id, ending.writes)
        session.get_one(TicketRow, run.log.run_id).close(problem)
        _after_end(session, run)


def _after_end(session: Session, run: QueuedRun) -> None:
    """Learn from the run, and wake what has been waiting for it."""
    mine_runs(session, run.served.id, [run.log.run_id])
    created_at = session.get_one(RunRow, run.log.run_id).created_at
    recheck.after_run(session, run.served.id, created_at)
    if run.request.night_context:
        nights.wake(session, run.request.night_context.night_id)
