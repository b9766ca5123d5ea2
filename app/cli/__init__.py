"""`tenet`. Each command is a module of `commands`."""

import pkgutil
import sys
from importlib import import_module

import click

from tenet.errors import TenetError
from tenet.text import did_you_mean, printable

from . import commands

# TENET's spellings, longest first.
SPELLINGS = {
    ("peter", "agent", "list"): "agents",
    ("peter", "agent", "swarm"): "swarm",
    ("peter", "agent", "run"): "run",
    ("peter", "agent"): "run",
    ("peter", "daily"): "nightly",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (name := cmd_name.strip().lower()) not in (known := self.list_commands(ctx)):
            ctx.fail(f"There is no command {cmd_name}.{did_you_mean(name, known)}")
        command: click.Command = import_module(f"{commands.__name__}.{name}").command
        command.name = name
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for words, name in SPELLINGS.items():
            if tuple(arg.lower() for arg in args[: len(words)]) == words:
                return super().parse_args(ctx, [name, *args[len(words) :]])
        return super().parse_args(ctx, args)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tenet-app", prog_name="tenet")
def cli() -> None:
    """Agents change a repository, a judge measures each change, and only real gains are kept."""


def main() -> None:
    try:
        cli(prog_name="tenet")
    except TenetError as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(error.exit_status)
