"""Stopping runs. The wish is a column of the ticket, which the run's worker watches."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from ...agents.records import StopReason
from ...github.markdown import render
from ...github.writes.asker import Asker
from ...stop import Cancelled, Interruption, Stop
from ...store import preferences, runs
from ...store.database import Store
from ...store.queue import outbox
from ...store.tables import RepositoryRow, RunRow, TicketRow

WATCH_SECONDS = 0.5
Wishes = Callable[[Session], tuple[int, str]]  # how often it was stopped, and why it is halted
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


def halt(session: Session, run_id: int, why: str) -> None:
    if ticket := _if_begun(session, run_id, why):
        ticket.halt, ticket.due_at = why, time.time()


def end(session: Session, ticket: TicketRow, why: str) -> None:
    """With a problem on the ticket, the agent's next run takes up the rounds that were kept."""
    run = session.get_one(RunRow, ticket.run_id)
    if not run.result:
        runs.abandon(session, run.id, why)
        run.result = (run.result or {}) | {"stop_reason": StopReason.CANCELLED}
    ticket.close(why)
    if ticket.asker:
        body = render("stopped.md", why=why, kept=any(r["commit"] for r in run.result["rounds"]))
        writes = Asker.model_validate(ticket.asker).answer("The run was stopped", body, "neutral")
        outbox.put(session, run.repository_id, writes)


def _if_begun(session: Session, run_id: int, why: str) -> TicketRow | None:
    """A run that no worker has begun ends here: every worker may be busy."""
    ticket = session.get(TicketRow, run_id, with_for_update=True)
    if ticket is None or ticket.due_at is None:
        return None
    run = session.get_one(RunRow, run_id)
    if ticket.attempts or run.plan or run.result:
        return ticket
    end(session, ticket, why)
    return None


def of_run(run_id: int) -> Wishes:
    return lambda session: ((row := session.get_one(TicketRow, run_id)).stops, row.halt)


def of_repository(repository_id: int) -> Wishes:
    return lambda session: (0, session.get_one(RepositoryRow, repository_id).dormant)


@contextmanager
def watching(store: Store, wishes: Wishes, stop: Stop) -> Iterator[None]:
    done = threading.Event()
    watcher = threading.Thread(target=_watch, args=(store, wishes, stop, done), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _watch(store: Store, wishes: Wishes, stop: Stop, done: threading.Event) -> None:
    heard = 0
    while not done.is_set():
        try:
            with store.read() as session:
                stops, why = wishes(session)
        except DBAPIError as error:
            log.warning("can't see whether the work was stopped: %s", error.orig)
        else:
            if why:
                stop.request(Halted(why))
                return
            if stops > heard:
                heard = stops
                stop.request(Cancelled())
        done.wait(WATCH_SECONDS)
