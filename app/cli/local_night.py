"""`tenet nightly` and `tenet swarm`: run a night, and show it."""

import json
import signal
import sys
import time

import click

from tenet.config.load import NO_AGENTS
from tenet.errors import ConfigError, TenetError
from tenet.night import nights
from tenet.night.batches import clear_away
from tenet.night.nights import Night, NightRequest
from tenet.night.prepare import prepare
from tenet.night.report import NightReport, scorecard
from tenet.night.runner import NightRunner
from tenet.records import StopReason
from tenet.stop import Stop
from tenet.store import leases
from tenet.store.tables import NightRow
from tenet.text import render

from .local.context import Local
from .night_backend import LocalBackend
from .terminal import Terminal, stopping_signals

TURN_SECONDS = 5
CLEAR_SECONDS = 5  # for each cancelled batch to end, before it is left to the next night


def run_night_and_exit(order: NightRequest, sandboxed: bool, publish: bool, as_json: bool) -> None:
    backend, terminal = LocalBackend(Local(sandboxed, publish), as_json), Terminal(as_json)
    if not (backend.files.names or publish or backend.config.linear_label):
        raise ConfigError(NO_AGENTS)
    if order.dry:
        prepare(backend, night := Night(order=order))
        terminal.say(render("night/plan.md", night=night))
    else:
        night = _run(backend, order, terminal)
    with backend.store.read() as session:
        report, card = NightReport.of(session, night), scorecard(session, backend.repository_id)
    if as_json:
        pulls = {id: ended.pull_request for id in night.run_ids if (ended := backend.ended(id))}
        click.echo(json.dumps(report.as_json(pulls)))
    elif report.results:
        terminal.say(card.table)
    sys.exit(0 if order.dry else _exit_status(backend, report))


def _run(backend: LocalBackend, order: NightRequest, terminal: Terminal) -> Night:
    store, stop = backend.store, Stop()
    with stop.listening(), leases.hold(store, backend.repository_id, nights.LEASE, stop) as lease:
        clear_away(store, backend.repository_id, backend.settings)  # after a night that was killed
        with lease.write() as session:
            id = nights.add(session, backend.repository_id, order, queued=False)
        runner = NightRunner(backend, lease, id)
        try:
            runner.prepare()
        except TenetError as error:  # or the pages would show the night before it
            with lease.write() as session:
                session.get_one(NightRow, id).close(str(error))
            raise
        terminal.say(render("night/plan.md", night=(planned := runner.night())))
        _wait(backend, runner)
        clear_away(store, backend.repository_id, backend.settings, CLEAR_SECONDS)
    with store.read() as session:
        report = NightReport.of(session, nights.load(session, id))
    terminal.say(render("night/end.md", night=report.night, planned=planned, report=report))
    return report.night


def _wait(backend: LocalBackend, runner: NightRunner) -> None:
    """Ctrl-C stops each run as it would stop `tenet run`, and no other is started."""
    asked: list[int] = []
    for number in stopping_signals():
        signal.signal(number, lambda number, _: asked.append(number))
    while not runner.advance():
        _pause(backend, asked)
        if asked:
            asked.pop()
            runner.stop()
            backend.stop_runs()


def _pause(backend: LocalBackend, signals: list[int]) -> None:
    """Until a run ends, a signal comes, or it is time for another turn."""
    running, until = backend.count_running(), time.monotonic() + TURN_SECONDS
    while running and running == backend.count_running():
        if signals or time.monotonic() >= until:
            return
        time.sleep(0.05)


def _exit_status(backend: LocalBackend, report: NightReport) -> int:
    """One broken agent does not fail a night in which others ran."""
    night, results = report.night, report.results.values()
    if any(result.stop_reason is not StopReason.ERROR for result in results):
        unpublished = (r.branch and backend.failed(id) for id, r in report.results.items())
        return 1 if any(unpublished) else 0
    if results or not night.steps["plan"].ok:
        return 1
    return 2 if night.faulty else 0
