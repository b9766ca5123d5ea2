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
    with Terminal(as_json) as terminal, (stop := Stop()).listening(*stopping_signals()):
        finished = LocalRunner(local, terminal, stop).run(request, checks_only)
        result, url = finished.result, finished.pull_request
        terminal.summary(result, url)
    if as_json:
        click.echo(json.dumps(result.model_dump(mode="json") | {"pull_request": url}))
    if finished.error:  # the run is reported even where publishing failed
        raise finished.error
    sys.exit(_exit_status(result))


def _exit_status(result: Result) -> int:
    if result.questions:
        return 2
    return 1 if result.stop_reason is StopReason.ERROR else 0
