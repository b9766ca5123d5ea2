"""The commands that make one run, and the one that releases its CI."""

from pathlib import Path

import click

from .. import options


@click.command()
@click.argument("name")
@options.rounds
@options.budget
@click.option("--task", default="", help="What to work on, beyond the agent file's own task.")
@options.pr
@options.no_sandbox
@options.as_json
def run(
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
    from tenet.records import Request

    from ..local.context import Local
    from ..local_run import run_and_exit

    request = Request(agent=name, rounds=rounds, budget_usd=budget, task=task)
    run_and_exit(Local(sandboxed=not no_sandbox, publish=pr), request, as_json)


@click.command()
@click.argument("target")
@options.rounds
@options.budget
@click.option("--task", default="", help="What the coder should know, such as where to look.")
@options.pr
@options.no_sandbox
@options.as_json
def speed(
    target: str,
    rounds: int | None,
    budget: float | None,
    task: str,
    pr: bool,
    no_sandbox: bool,
    as_json: bool,
) -> None:
    """Make something faster, and show that it behaves as before.

    TARGET is a command in quotes, such as "python bench.py". Or it is a function, such as
    src/parser.py::parse, and Claude writes a workload for it.
    The gain is left on a branch, and no file in the checkout changes.
    """
    from ..local.context import Local
    from ..local.init import look
    from ..local.speed import SpeedTarget
    from ..local_run import run_and_exit

    local = Local(sandboxed=not no_sandbox, publish=pr)
    found = SpeedTarget.parse(target, local, look(local))
    request = found.request(task).replace(rounds=rounds, budget_usd=budget)
    run_and_exit(local, request, as_json, speed_target=found)


@click.command()
@click.argument("spec", type=click.Path())
@options.rounds
@options.budget
@click.option("--checks-only", is_flag=True, help="Stop after writing the checks and agent file.")
@options.pr
@options.no_sandbox
@options.as_json
def build(
    spec: str,
    rounds: int | None,
    budget: float | None,
    checks_only: bool,
    pr: bool,
    no_sandbox: bool,
    as_json: bool,
) -> None:
    """Write checks for a spec, then build until they pass.

    SPEC is a file, or the number or address of an issue of this repository.
    The checks and the agent file are left under .tenet/, to edit and to run again.
    """
    from ..local.build import read_spec
    from ..local.context import Local
    from ..local.issue import issue_request
    from ..local_run import run_and_exit

    local = Local(sandboxed=not no_sandbox, publish=pr)
    issue = None if Path(spec).is_file() else issue_request(local, spec)
    request = (issue or read_spec(Path(spec))).replace(rounds=rounds, budget_usd=budget)
    run_and_exit(local, request, as_json, checks_only)


@click.command()
@click.argument("branch")
@click.argument("commit")
def ci(branch: str, commit: str) -> None:
    """Release the held CI of a pull request that --pr opened.

    COMMIT is the one that you have read. The pull request names both.
    """
    from ..local.context import Local
    from ..local.destination import LocalDestination

    local = Local(sandboxed=False, publish=True)  # it runs no code
    click.echo(f"CI is released: {LocalDestination(local).release_ci(branch, commit)}")


@click.command()
def demo() -> None:
    """Run an agent on a bundled example. No account is needed."""
    from ..demo import run_demo

    run_demo()
