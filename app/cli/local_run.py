"""`tenet run` and `tenet build`: make one run, and show it."""

import json
import sys

import click

from tenet.records import Request, Result, StopReason
from tenet.stop import Stop

from .local.context import Local
from .local.runner import LocalRunner
from .terminal import Terminal, stopping_signals


def run_and_exit(local: Local, request: Request, as_json: bool, checks_only: bool = False) -> None:
    stop, url = Stop(), None
    with Terminal(as_json) as terminal, stop.listening(*stopping_signals()):
        runner = LocalRunner(local, terminal, stop)
        finished = runner.run(request, checks_only)
        terminal.summary(result := finished.result)
        try:
            if url := runner.publish(finished):
                terminal.say(f"Pull request: {url}")
        finally:  # the run is reported even where publishing fails
            if as_json:
                click.echo(json.dumps(result.model_dump(mode="json") | {"pull_request": url}))
    sys.exit(_exit_status(result))


def _exit_status(result: Result) -> int:
    if result.questions:
        return 2
    return 1 if result.stop_reason is StopReason.ERROR else 0
