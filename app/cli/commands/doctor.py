"""`tenet doctor`"""

import json
import sys
from dataclasses import asdict

import click

from tenet.admin.doctor import Severity, examine
from tenet.service.context import Service
from tenet.service.settings import ServiceSettings
from tenet.text import printable

from .. import options

COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": None}


@click.command()
@options.as_json
@click.option("--service", is_flag=True, help="Read DATABASE_URL and REDIS_URL, as `serve` does.")
def command(as_json: bool, service: bool) -> None:
    """Say what is wrong with this installation."""
    settings = ServiceSettings.load()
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
