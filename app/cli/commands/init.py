"""tenet init"""

import json
import signal
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from .. import options

if TYPE_CHECKING:
    from tenet.local.init import Trial
    from tenet.onboard.survey import Survey


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Write the files without asking.")
@options.no_sandbox
@options.as_json
def command(yes: bool, no_sandbox: bool, as_json: bool) -> None:
    """Write .tenet/ for this repository, and try each agent at no cost.

    Overwrites nothing, and needs no API key.
    """
    from tenet.local import init
    from tenet.local.check import Health
    from tenet.local.context import Local
    from tenet.stop import Cancelled, Stop
    from tenet.text import render

    from ..terminal import Terminal

    local, stop, trials = Local(sandboxed=not no_sandbox), Stop(), []
    found = init.look(local)
    try:
        with Terminal(as_json) as terminal:
            terminal.say(render("messages/init_plan.md", survey=found))
            if found.files and not yes:
                _ask()
            init.write(local, found.files)
            with stop.listening(signal.SIGINT, signal.SIGTERM):
                for offer in (offer for offer in found.offers if offer.applies):
                    trials.append(init.try_out(local, offer, terminal, stop))
                    terminal.say("\n" + render("messages/checkup.md", it=trials[-1].checkup))
            night = _night(trials)
            terminal.say("\n" + render("messages/init_done.md", trials=trials, night=night))
    except Cancelled:
        raise click.Abort from None
    if as_json:
        click.echo(json.dumps(_as_json(found, trials) | {"night": night}))
    statuses = {trial.checkup.status for trial in trials}
    sys.exit(2 if Health.MISCONFIGURED in statuses else int(Health.BROKEN in statuses))


def _ask() -> None:
    from tenet.errors import ConfigError

    if not (sys.stdin and sys.stdin.isatty()):
        raise ConfigError("Nothing was written: there is no terminal to ask. Run: tenet init --yes")
    click.confirm("Write these files and try the agents?", default=True, abort=True, err=True)


def _night(trials: "list[Trial]") -> dict[str, object]:
    from tenet.onboard import cost
    from tenet.text import render

    return {
        "expected_usd": round(sum(trial.cost.expected_usd for trial in trials), 2),
        "most_usd": sum(trial.cost.most_usd for trial in trials),
        "method": render("messages/init_cost.md", cost=cost),
    }


def _as_json(found: "Survey", trials: "list[Trial]") -> dict[str, Any]:
    tried = [asdict(t.offer) | t.checkup.model_dump(mode="json") | asdict(t.cost) for t in trials]
    skipped = [asdict(offer) for offer in found.offers if not offer.applies]
    return {"written": list(found.files), "agents": tried, "skipped": skipped}
