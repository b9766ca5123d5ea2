"""A local run, as the commands show it."""

import json
import signal
import sys
from collections.abc import Callable
from functools import partial

import click

from tenet.agents.events import Listener
from tenet.agents.records import Request, StopReason
from tenet.config.load import Loaded
from tenet.local.runner import Finished, Local
from tenet.stop import Stop

from .terminal import Terminal

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def stopping_signals() -> list[signal.Signals]:
    """Under nohup, a hang-up is meant to pass unnoticed."""
    return [s for s in STOPPING if s != signal.SIGHUP or signal.getsignal(s) != signal.SIG_IGN]


def run_and_report(local: Local, loaded: Loaded, request: Request, as_json: bool) -> None:
    report(local, partial(local.run, loaded, request), as_json)


def report(local: Local, work: Callable[[Listener, Stop], Finished], as_json: bool) -> None:
    stop, url = Stop(), None
    with Terminal(as_json) as terminal, stop.listening(*stopping_signals()):
        finished = work(terminal, stop)
        terminal.summary(finished.result)
        try:
            if url := local.publish(finished):
                terminal.say(f"Pull request: {url}")
        finally:
            if as_json:
                click.echo(
                    json.dumps(finished.result.model_dump(mode="json") | {"pull_request": url})
                )
    if finished.result.questions:
        sys.exit(2)
    sys.exit(1 if finished.result.stop_reason is StopReason.ERROR else 0)
