"""tenet build"""

from pathlib import Path

import click

from .. import options
from ..local.build import read_spec
from ..local.context import Local
from ..local_run import run_and_exit


@click.command()
@click.argument("spec", type=click.Path(path_type=Path))
@options.rounds
@options.budget
@click.option("--checks-only", is_flag=True, help="Stop after writing the checks and agent file.")
@options.pr
@options.no_sandbox
@options.as_json
def command(
    spec: Path,
    rounds: int | None,
    budget: float | None,
    checks_only: bool,
    pr: bool,
    no_sandbox: bool,
    as_json: bool,
) -> None:
    """Write checks for a spec, then build until they pass.

    The checks and the agent file are left under .tenet/, to edit and to run again.
    """
    request = read_spec(spec).replace(rounds=rounds, budget_usd=budget)
    run_and_exit(Local(sandboxed=not no_sandbox, publish=pr), request, as_json, checks_only)
