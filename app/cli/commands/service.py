"""The commands that run the GitHub App, and the one that checks its installation."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from tenet.text import printable, render

from .. import options

if TYPE_CHECKING:
    from tenet.admin.doctor import Diagnosis
    from tenet.service.context import Service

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
@click.option("--live", metavar="OWNER/NAME", help="Try each kind of call on a scratch repository.")
@click.option("--yes", is_flag=True, help="With --live, don't ask for confirmation.")
def doctor(as_json: bool, service: bool, sandbox: bool, live: str | None, yes: bool) -> None:
    """Say what is wrong with this installation."""
    from tenet.admin.doctor import Severity, examine
    from tenet.service.context import Service
    from tenet.service.settings import ServiceSettings
    from tenet.workspace.sandbox.bubblewrap import check_sandbox

    settings, checks = ServiceSettings.load(), list["Diagnosis"]()
    if sandbox:
        check_sandbox(settings.home)
        return
    if not service:  # in a developer's shell, these belong to the developer's own project
        settings = settings.model_copy(update={"database_url": None, "redis_url": None})

    def show(check: "Diagnosis") -> None:
        checks.append(check)
        if not as_json:
            state = click.style(f"{check.state:<8}", fg=COLOURS[check.state])
            click.echo(f"{state} {check.name:<19} {printable(check.detail)}")

    finished = live is None or _try_live(Service(settings), live.strip(), yes, show)
    for check in examine(Service(settings)) if live is None else ():
        show(check)
    healthy = finished and all(check.state is not Severity.FAILED for check in checks)
    if as_json:
        click.echo(json.dumps({"ok": healthy, "checks": list(map(asdict, checks))}))
    sys.exit(0 if healthy else 1)


def _try_live(
    service: "Service", repository: str, yes: bool, show: Callable[["Diagnosis"], None]
) -> bool:
    from tenet.admin.live import CAP_USD, examine_live
    from tenet.stop import Stop

    from ..terminal import stopping_signals

    if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", repository, re.ASCII):
        raise click.BadParameter("Give a repository as OWNER/NAME.", param_hint="--live")
    if not yes:
        question = render("messages/doctor_live.md", repository=repository, cap=CAP_USD)
        click.confirm(question, abort=True, err=True)
    with (stop := Stop()).listening(*stopping_signals()):
        return examine_live(service, repository, stop, show)
