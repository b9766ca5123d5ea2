"""tenet check"""

import json
import signal
import sys

import click

from tenet.config.load import NO_AGENTS
from tenet.errors import ConfigError
from tenet.stop import Cancelled, Stop
from tenet.text import render

from .. import options
from ..local.check import Health, check
from ..local.context import Local
from ..terminal import Terminal


@click.command()
@click.argument("name", required=False)
@click.option("--base", default="", help="Measure this commit, and not where a run would start.")
@click.option("--head", default="", help="Also measure this commit against the base.")
@options.no_sandbox
@options.as_json
def command(name: str | None, base: str, head: str, no_sandbox: bool, as_json: bool) -> None:
    """Try an eval without a coder, at no cost.

    Shows its score, noise, headroom and time, with advice. Without NAME, tries every agent.
    """
    local, stop, found = Local(sandboxed=not no_sandbox), Stop(), []
    if not (names := [name] if name else local.files.names):
        raise ConfigError(NO_AGENTS)
    try:
        with Terminal(as_json) as terminal, stop.listening(signal.SIGINT, signal.SIGTERM):
            for each in names:
                found.append(check(local, each, terminal, stop, base, head))
                terminal.say(render("messages/checkup.md", it=found[-1]))
    except Cancelled:
        raise click.Abort from None
    if as_json:
        checkups = [checkup.model_dump(mode="json") for checkup in found]
        click.echo(json.dumps(checkups[0] if name else {"agents": checkups}))
    statuses = {checkup.status for checkup in found}
    sys.exit(2 if Health.MISCONFIGURED in statuses else int(Health.BROKEN in statuses))
