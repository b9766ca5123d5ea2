"""tenet tuples"""

import json
from pathlib import Path
from typing import TextIO

import click

from tenet.config.load import AgentFiles
from tenet.errors import ConfigError
from tenet.night.learning import history
from tenet.night.learning.mining import ImportCounts, mine_lines
from tenet.night.learning.queries import every_tuple
from tenet.night.learning.steps import mine
from tenet.night.learning.tuples import exported
from tenet.text import one_line

from .. import options
from ..local.root import find_root
from ..target import open_target


@click.group()
def command() -> None:
    """Export or import what the policy head learns from."""


@command.command()
@click.argument("file", type=click.File("w", lazy=True), default="-")
@options.repo
@options.database
def export(file: TextIO, repo: str | None, database: str | None) -> None:
    """Write every tuple as a line of TENET's training buffer, to FILE or stdout."""
    if Path(file.name).is_file() and Path(file.name).stat().st_size:
        raise ConfigError(
            f"{file.name} exists, and may hold lines that Tenet has not. Name a new file."
        )
    target = open_target(repo, database)
    if target.backend:
        click.echo(f"Mined {mine(target.backend)}.", err=True)
    with target.store.read() as session:
        found = every_tuple(session, target.repository_id)
        file.writelines(f"{json.dumps(exported(each))}\n" for each in found)


@command.command("import")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@options.repo
@options.database
@options.as_json
def import_(paths: tuple[Path, ...], repo: str | None, database: str | None, as_json: bool) -> None:
    """Read journals and training buffers: PATHS, or else those under .tenet/ here."""
    target, root = open_target(repo, database), find_root() or Path.cwd()
    named = [file for path in paths for file in history.files_at(path)]
    if not (files := named if paths else history.files_in_checkout(root)):
        raise ConfigError("No journal or training buffer was found. Name the .jsonl files.")
    minimizers, mined = history.minimizers_among(AgentFiles.in_folder(root)), ImportCounts()
    for file in files:
        name, lines = one_line(str(file)), history.lines_of(file)
        mined += mine_lines(target.store, target.repository_id, name, lines, minimizers)
    click.echo(f"Imported {mined}.", err=as_json)
    if as_json:
        counts = {"added": mined.added, "duplicates": mined.duplicates, "bad": mined.bad}
        click.echo(json.dumps(counts))
