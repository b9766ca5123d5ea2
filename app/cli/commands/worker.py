"""tenet worker"""

import click


@click.command()
def command() -> None:
    """Handle events and runs from a shared queue."""
    from ...processes.service import worker

    worker()
