"""tenet scorecard"""

import click

from tenet.night.learning.feedback import observe
from tenet.night.report import scorecard
from tenet.text import printable

from .. import options
from ..target import open_target


@click.command()
@options.repo
@options.database
@options.as_json
def command(repo: str | None, database: str | None, as_json: bool) -> None:
    """Show each agent's results so far, and the keep rate."""
    target, names = open_target(repo, database), []
    if target.backend:
        observe(target.backend)
        names = target.backend.files.names
    with target.store.read() as session:
        card = scorecard(session, target.repository_id, names)
    click.echo(card.model_dump_json() if as_json else printable(card.table))
