"""The commands that set agents up, list them and try them."""

import json
import signal
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from tenet.errors import ConfigError
from tenet.text import columns, one_line, printable, render

from .. import options

if TYPE_CHECKING:
    from tenet.config.load import AgentFiles

    from ..local.check import Checkup

COLUMNS = ("name", "metric", "direction", "scope", "eval")


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Write the files without asking.")
@click.option(
    "--with-model",
    is_flag=True,
    help="Where the project's tests don't run, let Claude work out how. It costs at most $1.",
)
@options.no_sandbox
@options.as_json
def init(yes: bool, with_model: bool, no_sandbox: bool, as_json: bool) -> None:
    """Write .tenet/ for this repository, and try each agent at no cost.

    Overwrites nothing. Only --with-model needs an API key.
    """
    from tenet.run.onboard import survey
    from tenet.stop import Cancelled, Stop

    from ..local import init as local_init
    from ..local.context import Local
    from ..terminal import Terminal

    local, stop = Local(sandboxed=not no_sandbox), Stop()
    found = survey(project := local_init.look(local))
    try:
        with Terminal(as_json) as terminal:
            terminal.say(render("messages/init_plan.md", survey=found))
            if found.files and not yes:
                _ask()
            with stop.listening(signal.SIGINT, signal.SIGTERM):
                with_recipes = local_init.ask_for_recipes if with_model else local_init.try_recipes
                found = with_recipes(local, project, terminal, stop)
                local_init.write(local, found.files)
                if said := render("messages/init_recipe.md", projects=found.projects):
                    terminal.say(f"\n{said}")
                checkups = local_init.try_agents(
                    local, found, terminal, stop, lambda it: terminal.say("\n" + _described(it))
                )
            report = local_init.report(local, found, checkups)
            terminal.say("\n" + render("messages/init_done.md", report=report))
    except Cancelled:
        raise click.Abort from None
    if as_json:
        click.echo(json.dumps(report.as_json()))
    sys.exit(report.exit_status)


def _described(checkup: "Checkup") -> str:
    return render("messages/checkup.md", it=checkup)


def _ask() -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise ConfigError("Nothing was written: there is no terminal to ask. Run: tenet init --yes")
    click.confirm("Write these files and try the agents?", default=True, abort=True, err=True)


@click.command()
@options.as_json
def agents(as_json: bool) -> None:
    """List this repository's agents."""
    from tenet.config.load import AgentFiles, misplaced_agent_files

    from ..local.root import checkout_root

    files = AgentFiles.in_folder(root := checkout_root())
    found = [_describe(files, name) for name in files.names]
    click.echo(json.dumps({"agents": found}) if as_json else printable(_table(found)))
    warnings = [f"Warning: {text}" for agent in found for text in agent.get("warnings", ())]
    warnings += [f"Warning: {text}" for text in misplaced_agent_files(root)]
    errors = [f"Error: {agent['error']}" for agent in found if "error" in agent]
    for line in dict.fromkeys([*warnings, *errors]):
        click.echo(printable(line), err=True)
    sys.exit(2 if errors else 0)


def _describe(files: "AgentFiles", name: str) -> dict[str, Any]:
    try:
        loaded = files.load(name)
    except ConfigError as error:
        return {"name": name, "error": str(error)}
    agent = loaded.agent
    return agent.agent.model_dump(mode="json") | {
        "direction": "maximize" if agent.sign > 0 else "minimize",
        "eval": agent.eval.script or agent.eval.command or f"builtin {agent.eval.builtin}",
        "warnings": loaded.warnings,
    }


def _table(agents: list[dict[str, Any]]) -> str:
    if not agents:
        return "There are no agents. Run `tenet init`, or write one in .tenet/agents/NAME.toml."
    rows = [[one_line(agent.get(key) or "-", 60) for key in COLUMNS] for agent in agents]
    return columns([[key.upper() for key in COLUMNS], *rows])


@click.command()
@click.argument("name", required=False)
@click.option("--base", default="", help="Measure this commit, and not where a run would start.")
@click.option("--head", default="", help="Also measure this commit against the base.")
@options.no_sandbox
@options.as_json
def check(name: str | None, base: str, head: str, no_sandbox: bool, as_json: bool) -> None:
    """Try an eval without a coder, at no cost.

    Shows its score, noise, headroom and time, with advice. Without NAME, tries every agent.
    """
    from tenet.config.load import NO_AGENTS
    from tenet.stop import Cancelled, Stop

    from ..local.check import Health
    from ..local.check import check as check_agent
    from ..local.context import Local
    from ..local.trials import Trials
    from ..terminal import Terminal

    local, stop = Local(sandboxed=not no_sandbox), Stop()
    if not (names := [name] if name else local.files.names):
        raise ConfigError(NO_AGENTS)
    try:
        with Terminal(as_json) as terminal, stop.listening(signal.SIGINT, signal.SIGTERM):
            try_agent = partial(check_agent, local, base=base, head=head)
            found = Trials(local, names, terminal).run(
                try_agent, stop, lambda it: terminal.say(_described(it))
            )
    except Cancelled:
        raise click.Abort from None
    if as_json:
        checkups = [checkup.model_dump(mode="json") for checkup in found.values()]
        click.echo(json.dumps(checkups[0] if name else {"agents": checkups}))
    statuses = {checkup.status for checkup in found.values()}
    sys.exit(2 if Health.MISCONFIGURED in statuses else int(Health.BROKEN in statuses))
