"""tenet swarm"""

import click

from tenet.night.nights import NightKind, NightRequest

from .. import options
from ..local_night import run_night_and_exit


@click.command()
@options.rounds
@options.budget
@options.pr
@options.no_sandbox
@options.as_json
def command(
    rounds: int | None, budget: float | None, pr: bool, no_sandbox: bool, as_json: bool
) -> None:
    """Share rounds among all agents, one run each.

    More of them go to the agents that gain. Without --rounds, each brings its own share.
    """
    run_night_and_exit(
        NightRequest(kind=NightKind.SWARM, rounds=rounds, budget_usd=budget),
        not no_sandbox,
        pr,
        as_json,
    )
