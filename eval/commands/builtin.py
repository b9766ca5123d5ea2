"""The base of the built-ins that run a project's own commands."""

import json
import re
import shlex
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from tenet.config.models import Lines, Table, Text
from tenet.errors import ConfigError
from tenet.judge.builtin import Proposal
from tenet.judge.diff import Diff, Refusal
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.evals import Eval
from tenet.languages.node.install import INSTALL_TSX
from tenet.text import clip
from tenet.workspace.project import Project
from tenet.workspace.sandbox.base import Sandbox

from ..builtin import ScriptBuiltin, not_applicable, run_observer
from .programs import as_installed, programs_of
from .sandbox.job import CommandResult, CommandsJob, MeasuredCommand

NEEDS_SHELL = re.compile(r"[|&;<>$`*?~()\n]|^\w+=|^cd ")
MOST_COMMANDS, MOST_BYTES = 20, 100_000
RETRIES = 2
NO_PROGRAM = "The project declares no command-line program."
REMEDY = (
    "Add one to [project.scripts] or to package.json's bin, or list what users run: "
    '[eval] commands = ["python cli.py --help"].'
)

Runs = dict[str, list[CommandResult]]  # by the name of the command
# Takes a command's name, its runs on the base and its new run. Returns the problem, or "".
FindProblem = Callable[[str, list[CommandResult], CommandResult], str]


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_line(value: Any) -> Any:
    return shlex.join(map(str, value)) if isinstance(value, list) else value


OneOrMore = BeforeValidator(_as_list)
CommandLine = Annotated[Text, BeforeValidator(_as_line)]


class CommandOptions(Table):
    build: Lines | None = None  # by default, the workspace builds the programs
    timeout: float = Field(default=20, gt=0, le=3600)


class CommandBuiltin(ScriptBuiltin):
    @abstractmethod
    def plan(self) -> CommandsJob: ...

    def eval(self, sandbox: Sandbox) -> Eval:
        return replace(super().eval(sandbox), runs_programs="build" not in self.agent.eval.options)

    def job(self, sandbox: Sandbox) -> CommandsJob:
        job = self.plan()
        if not job.commands:
            refused = no_program(self.project)
            raise ConfigError(f"{self.agent.file}: {refused.why_not} {refused.remedy}")
        if len(job.commands) > MOST_COMMANDS or len(json.dumps(asdict(job))) > MOST_BYTES:
            raise ConfigError(
                f"{self.agent.file}: [eval] commands is over the limit of {MOST_COMMANDS} "
                f"commands or {MOST_BYTES // 1000} KB. Keep the ones that matter most."
            )
        return replace(job, temporary=sandbox.temporary)

    def tools(self) -> list[str]:
        return [INSTALL_TSX] if any(it.runner == "tsx" for it in programs_of(self.project)) else []

    def make_job(self, options: CommandOptions, commands: Iterable[MeasuredCommand]) -> CommandsJob:
        build = options.build or ()
        return CommandsJob(programs_of(self.project), list(commands), build, options.timeout)

    def parse_command(self, line: str) -> MeasuredCommand:
        """Parse a trusted line from the agent file. It runs in a shell only if it needs one."""
        line = as_installed(line, self.project)
        try:
            argv = shlex.split(line, comments=True)
        except ValueError as error:
            raise ConfigError(
                f"{self.agent.file}: [eval] commands: {error} in {line!r}. Fix the quotes."
            ) from None
        return MeasuredCommand(
            line, ["bash", "-c", line] if NEEDS_SHELL.search(line) or not argv else argv
        )


def no_program(project: Project) -> Proposal:
    return not_applicable(project, NO_PROGRAM, REMEDY)


def command_results(eval_runner: EvalRunner, commit: str, observer: str = "observe") -> Runs:
    subject = "the comparison with the base"
    with run_observer(eval_runner, commit, Runs, subject, 3, observer) as (runs, _):
        return runs


def compare_with_base(
    eval_runner: EvalRunner, diff: Diff, fault: FindProblem, again: str = "observe"
) -> Runs:
    """Run the commands before and after the change, and refuse it if `fault` finds a problem.

    Returns the base's runs. `again` names the script's function that adds more of them.
    """
    before, after = command_results(eval_runner, diff.old), command_results(eval_runner, diff.new)
    # Run the base again after the candidate, so that output such as a date is seen to vary.
    for _ in range(RETRIES):
        if not _refusal(before, after, fault):
            return before
        for name, runs in command_results(eval_runner, diff.old, again).items():
            before[name] += runs
    if refusal := _refusal(before, after, fault):
        raise refusal
    return before


def _refusal(before: Runs, after: Runs, fault: FindProblem) -> Refusal | None:
    for name, (now, *_) in after.items():
        if problem := fault(name, before[name], now):
            return Refusal(f"`{name}` {problem}", clip(now.text, 3000))
    return None
