"""tenet worker"""

import click

from ...processes import service


@click.command()
def command() -> None:
    """Handle events and runs from a shared queue."""
    service.worker()
