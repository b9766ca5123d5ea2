"""tenet serve"""

import click

from ...processes import service

host_option = click.option(
    "--host", default="127.0.0.1", envvar="TENET_HOST", show_default=True, help="Where to listen."
)
port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    envvar="TENET_PORT",
    show_default=True,
    help="The port; 0 picks a free one.",
)
link_option = click.option(
    "--link", is_flag=True, help="Print a new one-time link for the operator, and start nothing."
)


@click.command()
@host_option
@port_option
@link_option
def command(host: str, port: int, link: bool) -> None:
    """Run the whole GitHub App on this machine."""
    if link:
        click.echo(service.link(host, port))
    else:
        service.serve(host, port)
