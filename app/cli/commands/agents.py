"""tenet agents"""

import json
import sys
from typing import Any

import click

from tenet.config.load import AgentFiles
from tenet.errors import ConfigError
from tenet.text import columns, one_line, printable

from .. import options
from ..local.root import checkout_root

COLUMNS = ("name", "metric", "direction", "scope", "eval")


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """List this repository's agents."""
    files = AgentFiles.in_folder(checkout_root())
    found = [_describe(files, name) for name in files.names]
    click.echo(json.dumps({"agents": found}) if as_json else printable(_table(found)))
    warnings = [f"Warning: {text}" for agent in found for text in agent.get("warnings", ())]
    errors = [f"Error: {agent['error']}" for agent in found if "error" in agent]
    for line in dict.fromkeys([*warnings, *errors]):
        click.echo(printable(line), err=True)
    sys.exit(2 if errors else 0)


def _describe(files: AgentFiles, name: str) -> dict[str, Any]:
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
