"""tenet ci"""

import click


@click.command()
@click.argument("branch")
@click.argument("commit")
def command(branch: str, commit: str) -> None:
    """Release the held CI of a pull request that --pr opened.

    COMMIT is the one that you have read. The pull request names both.
    """
    from ..local.context import Local

    local = Local(sandboxed=False, publish=True)  # it runs no code
    assert local.publisher
    click.echo(f"CI is released: {local.publisher.release(local.mirror, branch, commit)}")
