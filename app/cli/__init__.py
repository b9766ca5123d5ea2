"""`tenet`. A new command is a function in `commands/` and an entry in `COMMANDS`."""

import os
import sys
from pathlib import Path

import click

from tenet.errors import TenetError
from tenet.text import did_you_mean, printable, render
from tenet.workspace.disk import full_folder, were_full

from .commands import agents, nights, runs, service

COMMANDS = [
    *(agents.init, agents.agents, agents.check),
    *(runs.run, runs.speed, runs.build, runs.ci, runs.demo),
    *(nights.nightly, nights.swarm, nights.scorecard, nights.tuples),
    *(service.serve, service.web, service.worker, service.doctor),
]

# TENET's names for the same commands, longest first.
SPELLINGS = {
    ("peter", "agent", "list"): "agents",
    ("peter", "agent", "swarm"): "swarm",
    ("peter", "agent", "run"): "run",
    ("peter", "agent"): "run",
    ("peter", "daily"): "nightly",
}


class Commands(click.Group):
    """Accepts a command's name in any letter case, and in TENET's spelling."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if (name := cmd_name.strip().lower()) not in self.commands:
            ctx.fail(f"There is no command {cmd_name}.{did_you_mean(name, self.commands)}")
        return self.commands[name]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for words, name in SPELLINGS.items():
            if tuple(arg.lower() for arg in args[: len(words)]) == words:
                return super().parse_args(ctx, [name, *args[len(words) :]])
        return super().parse_args(ctx, args)


@click.group(
    cls=Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="tenet-app", prog_name="tenet")
def cli() -> None:
    """Agents change a repository, a judge measures each change, and only real gains are kept."""


def main() -> None:
    try:
        cli(prog_name="tenet")
    except SystemExit as ending:  # a run has shown only the step that failed
        if were_full:
            _report_full_disk(ending, "Error" if ending.code else "Warning")
        raise
    except TenetError as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
        _report_full_disk(error)
        sys.exit(error.exit_status)
    except Exception as error:
        if not _report_full_disk(error):
            raise
        sys.exit(1)


def _report_full_disk(error: BaseException, label: str = "Error") -> bool:
    from tenet.settings import home_folder

    # Not tempfile.gettempdir(), which passes over a folder that is full.
    temporary, here = Path(os.environ.get("TMPDIR") or "/tmp"), Path("/proc/self/cwd").resolve()
    variables = {here: "", temporary: "TMPDIR", home_folder(): "TENET_HOME"}
    if folder := full_folder(error, reversed(variables)):
        said = render("messages/disk_full.md", folder=folder, variable=variables[folder])
        click.echo(f"{label}: {printable(said)}", err=True)
    return folder is not None
