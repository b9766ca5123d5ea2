"""A queued run, from wherever it stands to published. Every step can be taken again."""

from contextlib import ExitStack

from sqlalchemy.orm import Session

from ...config.models import Direction
from ...errors import ConfigError
from ...github.client import Unavailable
from ...github.markdown import render
from ...github.writes.base import Write
from ...github.writes.pull import PullRequest
from ...night import nights
from ...night.guidance import guidance_for, lower_priority
from ...night.learning.feedback import follow_offers
from ...night.learning.mining import mine_runs
from ...publish import ci_hold
from ...publish.publisher import Publisher
from ...publish.pull_request import Publication, report, work_of
from ...records import Action, Result, StopReason
from ...stop import Stop
from ...store import leases, offers, runs
from ...store.ledger import Ledger
from ...store.queue import outbox
from ...store.tables import RunRow, TicketRow
from ...workspace.contents import MISSING_NOTE
from .. import dashboard, stopping
from ..repos import recheck
from ..revision_replies import revision_replies
from . import scoring, setup
from .planning import make_plan
from .progress import Reporter
from .questions import Responder
from .queued import QueuedRun

OPENING_LEASE = "/opening"  # no agent can have this name
RESUME_HINT = "The build still waits. Comment /tenet retry to resume it."


def advance(run: QueuedRun, stop: Stop) -> None:
    _check_allowed(run)
    run.served.fetch()
    if question := run.request.question:
        Responder(run, question, stop).respond()
        return
    if run.action in (Action.CI, Action.SCORE, Action.SETUP):
        _answer_without_rounds(run, stop)
        return
    result = _result(run, stop)
    _check_allowed(run)
    if run.log.plan():
        _publish(run, _with_submodule_hint(run, result), stop)
    else:
        _close(run, Publication(report(result, run.reply_to())))


def fail(run: QueuedRun, message: str) -> None:
    """End the run for good, and say why."""
    plan, reply_to, agent = run.log.plan(), run.reply_to(), run.request.agent
    if question := run.request.question:
        what, hints = "answer that comment", [RESUME_HINT] if question.resumes else []
    elif run.log.result():
        what, hints = "publish the result", []
    else:
        what = work_of(agent) if run.action is Action.RUN else f"do /tenet {run.action}"
        hints = [note for note in plan.notes if note.startswith(MISSING_NOTE)] if plan else []
    with run.log.lease.write() as session:
        runs.abandon(session, run.log.run_id, message)
    writes = reply_to.failed(f"Tenet could not {what}", "\n".join([message, *hints]))
    if run.request.is_upkeep:
        writes = _failed_upkeep(run, message)
    _close(run, Publication(writes), message)


def _failed_upkeep(run: QueuedRun, message: str) -> list[Write]:
    """Once the pull request has ended, only a comment that shows progress needs an answer."""
    reply_to, live = run.reply_to(), run.served.query(offers.live, run.request.agent)
    if live and live.number == run.request.steer.pull:
        body = render("unrepaired.md", action=run.action, message=message, on_pull=reply_to.on_pull)
    elif run.log.plan():
        body = render("stopped.md", why=message, kept=False)
    else:
        return []
    return reply_to.progress(body, None)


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
    service, log = run.served.service, run.log
    if run.request.night_context:
        lower_priority()
    host, reporter = service.host_for(run.served.row), Reporter(service, log, run.reply_to(), stop)
    if log.plan() is None and (ended := log.result() or make_plan(run, host, reporter, stop)):
        return ended
    if log.result() is None:
        run.served.mirror.identity()  # asked now, so that an outage of GitHub can't end a round
        reporter.show()
    return run.pipeline.play(host, reporter, stop, guidance_for(log))


def _with_submodule_hint(run: QueuedRun, result: Result) -> Result:
    """A failure before the first round shows only its message, and none of the notes."""
    if result.stop_reason is not StopReason.ERROR or result.rounds or result.branch:
        return result
    message = "\n".join([result.message, *run.served.submodule_notes(result.base)])
    return result.replace(message=message)


def _publish(run: QueuedRun, result: Result, stop: Stop) -> None:
    publisher = Publisher(run.pipeline, result, run.reply_to())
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


def _answer_without_rounds(run: QueuedRun, stop: Stop) -> None:
    steer = run.request.steer
    answer = setup.offer_recipe if run.action is Action.SETUP else scoring.score
    publication = _release_ci(run) if run.action is Action.CI else answer(run, run.reply_to(), stop)
    place = f"pull request {steer.pull}" if steer.pull else f"issue {run.request.issue}"
    result = Result(
        agent=run.request.agent,
        metric="",
        direction=Direction.MAXIMIZE,
        stop_reason=StopReason.ROUNDS,
        message=f"/tenet {run.action} is answered on {place}.",
        base=steer.head,
        head=steer.head,
        cost_usd=Ledger(run.log.lease, run.log.run_id, 0).spent(),
    )
    run.log.finish(result)
    _close(run, publication)


def _release_ci(run: QueuedRun) -> Publication:
    served, offer = run.served, run.pipeline.steered_offer()
    reply_to = run.reply_to().replace(page=served.service.run_url(served.row, offer.run_id))
    seen = run.request.steer.head
    try:
        return ci_hold.release(served, offer.branch, seen, reply_to, run.log.lease.renew)
    except ci_hold.NotHeld as answer:
        return Publication(reply_to.progress(str(answer)))


def _close(run: QueuedRun, publication: Publication, problem: str = "") -> None:
    writes = list(publication.writes)
    if result := run.log.result():
        pushed = any(isinstance(write, PullRequest) for write in writes)
        writes += revision_replies(run.request.steer, result, run.reply_to(), pushed, problem)
    with run.log.lease.write() as session:
        if publication.offer:
            offers.save(session, run.served.id, publication.offer)
        outbox.put(session, run.served.id, writes)
        session.get_one(TicketRow, run.log.run_id).close(problem)
        _after_end(session, run)


def _after_end(session: Session, run: QueuedRun) -> None:
    """Learn from the run, and wake what has been waiting for it."""
    mine_runs(session, run.served.id, [run.log.run_id])
    follow_offers(session, run.served.id)
    created_at = session.get_one(RunRow, run.log.run_id).created_at
    dashboard.update(session, run.served.id)
    recheck.after_run(session, run.served.id, created_at)
    if run.request.night_context:
        nights.wake(session, run.request.night_context.night_id)
