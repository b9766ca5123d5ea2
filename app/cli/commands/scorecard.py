"""tenet scorecard"""

import click

from .. import options


@click.command()
@options.repo
@options.database
@options.as_json
def command(repo: str | None, database: str | None, as_json: bool) -> None:
    """Show each agent's results so far, and the keep rate."""
    from tenet.night.learning.mining import mine_rounds
    from tenet.night.learning.steps import observe
    from tenet.night.scorecard import scorecard
    from tenet.text import printable

    from ..target import Stored

    stored = Stored.find(repo, database)
    mine_rounds(stored.store, stored.repository_id)
    if stored.backend:
        observe(stored.backend)
    with stored.store.read() as session:
        card = scorecard(
            session, stored.repository_id, stored.backend.files.names if stored.backend else ()
        )
    click.echo(card.model_dump_json() if as_json else printable(card.table))
