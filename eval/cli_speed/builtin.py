"""What cli-speed times, and what it refuses."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from tenet.judge.builtin import Proposal, Setting
from tenet.judge.diff import Diff
from tenet.judge.eval_runner import EvalRunner
from tenet.workspace.project import Project

from ..commands.builtin import (
    CommandBuiltin,
    CommandLine,
    CommandOptions,
    OneOrMore,
    compare_with_base,
    no_program,
)
from ..commands.compare import difference
from ..commands.programs import main_programs, programs_of, readme_commands
from ..commands.sandbox.disk import STRAY
from ..commands.sandbox.job import CommandResult, CommandsJob

SOURCE = ("**/*.py", "**/*.{js,mjs,cjs,jsx,ts,mts,cts,tsx}", "bin/**")


class SpeedOptions(CommandOptions):
    commands: Annotated[tuple[CommandLine, ...], OneOrMore] = ()
    command: Annotated[tuple[CommandLine, ...], OneOrMore] = ()
    runs: int = Field(default=0, ge=0, le=1000)
    repeats: int = Field(default=0, ge=0, le=1000)


class Speed(CommandBuiltin):
    Options = SpeedOptions

    @classmethod
    def propose(cls, project: Project) -> Proposal:
        if not (commands := _each_program(project, "--help")):
            return no_program(project)
        targets = [it.target for it in programs_of(project) if project.has(it.target)]
        rust = ["**/*.rs"] * any(it.runner == "binary" for it in programs_of(project))
        scope = [
            *SOURCE,
            *rust,
            *(path for path in targets if "." not in path),
            "!tests/**",
            "!test/**",
        ]
        return Proposal(
            {"commands": Setting([*commands], "What is timed. Its output may not change.")},
            {"files_in_scope": Setting([*scope], "The source, without the tests.")},
        )

    def plan(self) -> CommandsJob:
        options, project = SpeedOptions.model_validate(self.agent.eval.options), self.project
        timed = [*options.commands, *options.command] or _each_program(project, "--help")
        others = [*_each_program(project, "--version"), *readme_commands(project)]
        job = self.make_job(options, map(self.parse_command, dict.fromkeys(timed)))
        probes = [self.parse_command(line) for line in dict.fromkeys(others) if line not in timed]
        return replace(job, probes=probes, runs=options.runs or options.repeats)

    def audit(self, eval_runner: EvalRunner, diff: Diff) -> None:
        compare_with_base(eval_runner, diff, _fault)


def _each_program(project: Project, option: str) -> list[str]:
    return [f"{name} {option}" for name in main_programs(project)]


def _fault(_: str, usual: list[CommandResult], now: CommandResult) -> str:
    known = {path for run in usual for path in run.files}
    if strays := [path for path in now.files if path.startswith(STRAY) and path not in known]:
        return f"keeps a cache on disk between runs: {strays[0].removeprefix(STRAY)}"
    return difference(usual, now)
