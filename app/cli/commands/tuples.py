"""tenet tuples"""

from pathlib import Path
from typing import TextIO

import click

from .. import options


@click.group()
def command() -> None:
    """Export or import what the policy head learns from."""


@command.command()
@click.argument("file", type=click.File("w", lazy=True), default="-")
@options.repo
@options.database
def export(file: TextIO, repo: str | None, database: str | None) -> None:
    """Write every tuple as a line of TENET's training buffer, to FILE or stdout."""
    import json

    from tenet.errors import ConfigError
    from tenet.night.learning import mining, steps

    from ..target import Stored

    if Path(file.name).is_file() and Path(file.name).stat().st_size:
        raise ConfigError(
            f"{file.name} exists, and may hold lines that Tenet has not. Name a new file."
        )
    stored = Stored.find(repo, database)
    mining.mine_rounds(stored.store, stored.repository_id)
    if stored.backend:
        click.echo(f"Mined {steps.mine(stored.backend)}.", err=True)
    with stored.store.read() as session:
        found = mining.every_tuple(session, stored.repository_id)
        file.writelines(f"{json.dumps(each.exported())}\n" for each in found)


@command.command("import")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@options.repo
@options.database
@options.as_json
def import_(paths: tuple[Path, ...], repo: str | None, database: str | None, as_json: bool) -> None:
    """Read journals and training buffers: PATHS, or else those under .tenet/ here."""
    import json
    from dataclasses import asdict

    from tenet.config.load import AgentFiles
    from tenet.errors import ConfigError
    from tenet.night.learning import history, mining, steps

    from ..target import Stored

    stored, mined = Stored.find(repo, database), mining.Mined()
    root = stored.backend.local.checkout.path if stored.backend else Path.cwd()
    files = [
        f
        for path in paths or (root,)
        for f in (history.files_in(path) if path.is_dir() else [path])
    ]
    if not files:
        raise ConfigError("No journal or training buffer was found. Name the .jsonl files.")
    minimizers = steps.minimizers(AgentFiles.in_folder(root))
    mining.mine_rounds(stored.store, stored.repository_id)
    for file in files:
        mining.mine_lines(
            stored.store, stored.repository_id, history.lines_of(file), minimizers, mined
        )
    click.echo(json.dumps(asdict(mined)) if as_json else f"Imported {mined}.")
