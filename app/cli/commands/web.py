"""tenet web"""

import click

from ...processes import service
from .serve import host_option, link_option, port_option


@click.command()
@host_option
@port_option
@link_option
def command(host: str, port: int, link: bool) -> None:
    """Take webhooks and serve the pages, for workers that run elsewhere."""
    if link:
        click.echo(service.link(host, port))
    else:
        service.web(host, port)
