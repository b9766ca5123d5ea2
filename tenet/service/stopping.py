"""Ending runs early: a stop still delivers what was won, and a halt delivers nothing.

Both are stored on the run's ticket, which its worker watches.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from ..github.markdown import render
from ..github.writes.replies import ReplyTarget
from ..records import Request, Result, StopReason
from ..stop import Cancelled, Interruption, Stop
from ..store import preferences, runs
from ..store.leases import Lease
from ..store.queue import outbox, tickets
from ..store.tables import RepositoryRow, RunRow, TicketRow
from .revision_replies import revision_replies

WATCH_SECONDS = 0.5
log = logging.getLogger(__name__)


class Halted(Interruption):
    """The reason for the run is gone, so nothing of it is delivered."""


def refusal(session: Session, repository_id: int, agent: str) -> str:
    """Why no run of this agent may start. Empty if one may."""
    chosen = preferences.of_repository(session, repository_id)
    if dormant := session.get_one(RepositoryRow, repository_id).dormant:
        return dormant
    if chosen.paused:
        return "Tenet is paused for this repository. An admin can resume it on its settings page."
    if chosen.is_off(agent):
        return f"{agent} is turned off. An admin can turn it on on the repository's settings page."
    return ""


def stop(session: Session, run_id: int, who: str) -> None:
    """What was won is confirmed and delivered, unless it is stopped a second time."""
    if ticket := _if_begun(session, run_id, f"{who} stopped the run before it began."):
        ticket.stops, ticket.due_at = ticket.stops + 1, time.time()  # it may be waiting


def halt(
    session: Session,
    repository_id: int,
    why: str,
    which: Callable[[int, Request], bool] = lambda run_id, request: True,
) -> None:
    """Halt a repository's unfinished runs, or some of them."""
    for run_id, request in tickets.unfinished(session, repository_id).items():
        if which(run_id, request) and (ticket := _if_begun(session, run_id, why)):
            ticket.halt, ticket.due_at = why, time.time()


def end(session: Session, ticket: TicketRow, why: str) -> None:
    """Close the run now. The problem on its ticket makes the next run take up its kept rounds."""
    run = session.get_one(RunRow, ticket.run_id)
    if not run.result:
        runs.abandon(session, run.id, why)
        run.result = (run.result or {}) | {"stop_reason": StopReason.CANCELLED}
    ticket.close(why)
    if ticket.reply_to:
        body = render("stopped.md", why=why, kept=any(r["commit"] for r in run.result["rounds"]))
        reply_to = ReplyTarget.model_validate(ticket.reply_to)
        steer, result = Request.model_validate(run.request).steer, Result.model_validate(run.result)
        writes = reply_to.answer("The run was stopped", body, "neutral")
        writes += revision_replies(steer, result, reply_to, pushed=False, problem=why)
        outbox.put(session, run.repository_id, writes)


def _if_begun(session: Session, run_id: int, why: str) -> TicketRow | None:
    """The ticket of a run under way. One that has not begun ends here, without a worker."""
    ticket = session.get(TicketRow, run_id)
    if ticket is None or ticket.due_at is None:
        return None
    run = session.get_one(RunRow, run_id)
    if ticket.attempts or run.plan or run.result:
        return ticket
    end(session, ticket, why)
    return None


@contextmanager
def watching(lease: Lease, stop: Stop, run_id: int | None = None) -> Iterator[None]:
    """Interrupt a run that is stopped or halted, or other work whose repository goes dormant."""
    done = threading.Event()
    watcher = threading.Thread(target=_watch, args=(lease, stop, run_id, done), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _watch(lease: Lease, stop: Stop, run_id: int | None, done: threading.Event) -> None:
    passed_on = 0
    while not done.is_set():
        try:
            stops, halted = _stops_and_halt(lease, run_id)
        except DBAPIError as error:
            log.warning("can't see whether the work was stopped: %s", error.orig)
        else:
            if halted:
                stop.request(Halted(halted))
                return
            if stops > passed_on:
                passed_on += 1  # one at a time, so that two quick stops still count as two
                stop.request(Cancelled())
        done.wait(WATCH_SECONDS)


def _stops_and_halt(lease: Lease, run_id: int | None) -> tuple[int, str]:
    with lease.store.read() as session:
        if run_id is None:
            return 0, session.get_one(RepositoryRow, lease.repository_id).dormant
        ticket = session.get_one(TicketRow, run_id)
        return ticket.stops, ticket.halt
