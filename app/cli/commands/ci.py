"""tenet ci"""

import click

from ..local.context import Local
from ..local.destination import LocalDestination


@click.command()
@click.argument("branch")
@click.argument("commit")
def command(branch: str, commit: str) -> None:
    """Release the held CI of a pull request that --pr opened.

    COMMIT is the one that you have read. The pull request names both.
    """
    local = Local(sandboxed=False, publish=True)  # it runs no code
    click.echo(f"CI is released: {LocalDestination(local).release_ci(branch, commit)}")
