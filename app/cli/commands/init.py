"""tenet init"""

import json
import signal
import sys

import click

from tenet.errors import ConfigError
from tenet.stop import Cancelled, Stop
from tenet.text import render

from .. import options
from ..local import init
from ..local.context import Local
from ..terminal import Terminal


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Write the files without asking.")
@options.no_sandbox
@options.as_json
def command(yes: bool, no_sandbox: bool, as_json: bool) -> None:
    """Write .tenet/ for this repository, and try each agent at no cost.

    Overwrites nothing, and needs no API key.
    """
    local, stop, checkups = Local(sandboxed=not no_sandbox), Stop(), {}
    found = init.look(local)
    try:
        with Terminal(as_json) as terminal:
            terminal.say(render("messages/init_plan.md", survey=found))
            if found.files and not yes:
                _ask()
            init.write(local, found.files)
            with stop.listening(signal.SIGINT, signal.SIGTERM):
                for name in (offer.name for offer in found.offers if offer.applies):
                    checkups[name] = init.try_out(local, name, terminal, stop)
                    terminal.say("\n" + render("messages/checkup.md", it=checkups[name]))
            report = init.report(local, found, checkups)
            terminal.say("\n" + render("messages/init_done.md", report=report))
    except Cancelled:
        raise click.Abort from None
    if as_json:
        click.echo(json.dumps(report.as_json()))
    sys.exit(report.exit_status)


def _ask() -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise ConfigError("Nothing was written: there is no terminal to ask. Run: tenet init --yes")
    click.confirm("Write these files and try the agents?", default=True, abort=True, err=True)
