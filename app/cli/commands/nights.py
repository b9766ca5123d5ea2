"""The commands that run all agents, and those that show what they have learned."""

import json
from pathlib import Path
from typing import TextIO

import click

from tenet.errors import ConfigError
from tenet.text import one_line, printable

from .. import options


@click.command()
@click.option("--dry-run", is_flag=True, help="Print the plan, its reasons and its expected cost.")
@options.budget
@options.pr
@options.no_sandbox
@options.as_json
def nightly(dry_run: bool, budget: float | None, pr: bool, no_sandbox: bool, as_json: bool) -> None:
    """Spend a night's budget on the agents where it pays.

    It also learns from earlier rounds and builds the backlog. Ctrl-C keeps what was won.
    """
    from tenet.night.nights import NightRequest

    from ..local_night import run_night_and_exit

    run_night_and_exit(NightRequest(budget_usd=budget, dry=dry_run), not no_sandbox, pr, as_json)


@click.command()
@options.rounds
@options.budget
@options.pr
@options.no_sandbox
@options.as_json
def swarm(
    rounds: int | None, budget: float | None, pr: bool, no_sandbox: bool, as_json: bool
) -> None:
    """Share rounds among all agents, one run each.

    Agents that gain get more rounds. Without --rounds, the total is the sum of the agents' own.
    """
    from tenet.night.nights import NightKind, NightRequest

    from ..local_night import run_night_and_exit

    request = NightRequest(kind=NightKind.SWARM, rounds=rounds, budget_usd=budget)
    run_night_and_exit(request, not no_sandbox, pr, as_json)


@click.command()
@options.repo
@options.database
@options.as_json
def scorecard(repo: str | None, database: str | None, as_json: bool) -> None:
    """Show each agent's results so far, and the keep rate."""
    from tenet.night import report
    from tenet.night.learning.feedback import observe

    from ..target import open_target

    target, names = open_target(repo, database), []
    if target.backend:
        observe(target.backend)
        names = target.backend.files.names
    with target.store.read() as session:
        card = report.scorecard(session, target.repository_id, names)
    click.echo(card.model_dump_json() if as_json else printable(card.table))


@click.group()
def tuples() -> None:
    """Export or import what the policy head learns from."""


@tuples.command()
@click.argument("file", type=click.File("w", lazy=True), default="-")
@options.repo
@options.database
def export(file: TextIO, repo: str | None, database: str | None) -> None:
    """Write every tuple as a line of TENET's training buffer, to FILE or stdout."""
    from tenet.night.learning.queries import every_tuple
    from tenet.night.learning.steps import mine
    from tenet.night.learning.tuples import exported

    from ..target import open_target

    if Path(file.name).is_file() and Path(file.name).stat().st_size:
        raise ConfigError(
            f"{file.name} already exists, and Tenet will not overwrite it. Name a new file."
        )
    target = open_target(repo, database)
    if target.backend:
        click.echo(f"Mined {mine(target.backend)}.", err=True)
    with target.store.read() as session:
        found = every_tuple(session, target.repository_id)
        file.writelines(f"{json.dumps(exported(each))}\n" for each in found)


@tuples.command("import")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@options.repo
@options.database
@options.as_json
def import_(paths: tuple[Path, ...], repo: str | None, database: str | None, as_json: bool) -> None:
    """Read journals and training buffers: PATHS, or else those under .tenet/ here."""
    from tenet.config.load import AgentFiles
    from tenet.night.learning import history
    from tenet.night.learning.mining import ImportCounts, mine_lines

    from ..local.root import find_root
    from ..target import open_target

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
