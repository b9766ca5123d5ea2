"""tenet run"""

import click

from tenet.records import Request

from .. import options
from ..local.context import Local
from ..local_run import run_and_exit


@click.command()
@click.argument("name")
@options.rounds
@options.budget
@click.option("--task", default="", help="What to work on, beyond the agent file's own task.")
@options.pr
@options.no_sandbox
@options.as_json
def command(
    name: str,
    rounds: int | None,
    budget: float | None,
    task: str,
    pr: bool,
    no_sandbox: bool,
    as_json: bool,
) -> None:
    """Run one agent, and leave its gain on a branch.

    Ctrl-C stops the run and keeps what was won. A rerun builds on unmerged gains.
    """
    request = Request(agent=name, rounds=rounds, budget_usd=budget, task=task)
    run_and_exit(Local(sandboxed=not no_sandbox, publish=pr), request, as_json)
