"""tenet nightly"""

import click

from tenet.night.nights import NightRequest

from .. import options
from ..local_night import run_night_and_exit


@click.command()
@click.option("--dry-run", is_flag=True, help="Print the plan, its reasons and its expected cost.")
@options.budget
@options.pr
@options.no_sandbox
@options.as_json
def command(dry_run: bool, budget: float | None, pr: bool, no_sandbox: bool, as_json: bool) -> None:
    """Spend a night's budget on the agents where it pays.

    It also learns from earlier rounds and builds the backlog. Ctrl-C keeps what was won.
    """
    run_night_and_exit(NightRequest(budget_usd=budget, dry=dry_run), not no_sandbox, pr, as_json)
