"""`tenet run`, `tenet speed` and `tenet build`: make one run, and show it."""

import json
import sys
from dataclasses import asdict

import click

from tenet.publish.scorecard import scorecard
from tenet.records import Request, Result, StopReason
from tenet.stop import Stop

from .local.context import Local
from .local.runner import LocalRunner
from .local.speed import SpeedTarget
from .terminal import Terminal, stopping_signals


def run_and_exit(
    local: Local,
    request: Request,
    as_json: bool,
    checks_only: bool = False,
    speed_target: SpeedTarget | None = None,
) -> None:
    with Terminal(as_json) as terminal, (stop := Stop()).listening(*stopping_signals()):
        runner = LocalRunner(local, terminal, stop)
        if speed_target:
            finished = runner.speed(request, speed_target)
        else:
            finished = runner.run(request, checks_only)
        result, url = finished.result, finished.pull_request
        terminal.summary(result, url)
    if as_json:
        text = asdict(finished.text) if finished.text else {"title": None, "body": None}
        shown = {"pull_request": url, **text, "scorecard": scorecard(result)}
        click.echo(json.dumps(result.model_dump(mode="json") | shown))
    if finished.error:  # the run is reported even where publishing failed
        raise finished.error
    sys.exit(_exit_status(result))


def _exit_status(result: Result) -> int:
    if result.questions:
        return 2
    return 1 if result.stop_reason is StopReason.ERROR else 0
