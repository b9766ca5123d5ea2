"""The commands that run the GitHub App, and the one that checks its installation."""

import json
import sys
from dataclasses import asdict

import click

from tenet.text import printable

from .. import options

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
COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": None}


@click.command()
@host_option
@port_option
@link_option
def serve(host: str, port: int, link: bool) -> None:
    """Run the whole GitHub App on this machine."""
    from ...processes import service

    if link:
        click.echo(service.link(host, port))
    else:
        service.serve(host, port)


@click.command()
@host_option
@port_option
@link_option
def web(host: str, port: int, link: bool) -> None:
    """Take webhooks and serve the pages, for workers that run elsewhere."""
    from ...processes import service

    if link:
        click.echo(service.link(host, port))
    else:
        service.web(host, port)


@click.command()
def worker() -> None:
    """Handle events and runs from a shared queue."""
    from ...processes import service

    service.worker()


@click.command()
@options.as_json
@click.option("--service", is_flag=True, help="Read DATABASE_URL and REDIS_URL, as `serve` does.")
@click.option(
    "--sandbox", is_flag=True, help="Only check that a sandbox starts; silent if it does."
)
def doctor(as_json: bool, service: bool, sandbox: bool) -> None:
    """Say what is wrong with this installation."""
    from tenet.admin.doctor import Severity, examine
    from tenet.service.context import Service
    from tenet.service.settings import ServiceSettings
    from tenet.workspace.sandbox.bubblewrap import check_sandbox

    settings = ServiceSettings.load()
    if sandbox:
        check_sandbox(settings.home)
        return
    if not service:  # in a developer's shell, these belong to the developer's own project
        settings = settings.model_copy(update={"database_url": None, "redis_url": None})
    checks = examine(Service(settings))
    healthy = all(check.state is not Severity.FAILED for check in checks)
    if as_json:
        click.echo(json.dumps({"ok": healthy, "checks": list(map(asdict, checks))}))
    else:
        for check in checks:
            state = click.style(f"{check.state:<8}", fg=COLOURS[check.state])
            click.echo(f"{state} {check.name:<19} {printable(check.detail)}")
    sys.exit(0 if healthy else 1)
