"""Which commands onboarding-success runs, and what it refuses."""

import posixpath
import re
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field

from tenet.config.models import Lines, Table
from tenet.judge.builtin import Proposal, Setting
from tenet.judge.diff import Diff, Refusal
from tenet.judge.eval_runner import EvalRunner
from tenet.text import clip
from tenet.workspace.project import Project

from ..commands.builtin import (
    CommandBuiltin,
    CommandLine,
    CommandOptions,
    OneOrMore,
    command_results,
    no_program,
)
from ..commands.catches import refuse_blanket_catches
from ..commands.programs import main_programs, programs_of, readme_commands
from ..commands.sandbox.job import CommandResult, CommandsJob, MeasuredCommand
from ..commands.sandbox.results import hidden_error, succeeded
from .sandbox.expected import CONDITIONS, missing_result

NEEDS_PROJECT = re.compile(r"\b(npm|pnpm|yarn|make|poetry|uv run|python[\d.]* -m)\b")
OWN_MODULE = re.compile(r"\bpython[\d.]* -m (\w+)")
EXPECT = AliasChoices("expect", "expected", "output", "expect_output", "stdout", "contains")
CREATES = AliasChoices("creates", "file", "files", "expect_file", "expect_files")


class OnboardingStep(Table):
    model_config = ConfigDict(extra="forbid")

    run: CommandLine = Field(validation_alias=AliasChoices("run", "command", "cmd"))
    expect: Lines = Field(default=(), validation_alias=EXPECT)
    creates: Lines = Field(default=(), validation_alias=CREATES)


def _step(value: Any) -> Any:
    return value if isinstance(value, dict) else {"run": value}


Steps = Annotated[tuple[Annotated[OnboardingStep, BeforeValidator(_step)], ...], OneOrMore]


class OnboardingOptions(CommandOptions):
    commands: Steps = ()
    command: Steps = ()
    steps: Steps = ()
    expect: Lines = ()  # of the last command
    creates: Lines = ()
    start_in: Literal["empty", "project"] | None = None


class Onboarding(CommandBuiltin):
    Options = OnboardingOptions

    @classmethod
    def propose(cls, project: Project) -> Proposal:
        if not (commands := _first_steps(project)):
            return no_program(project)
        return Proposal({"commands": Setting([*commands], "What a newcomer runs first, in order.")})

    def plan(self) -> CommandsJob:
        options = OnboardingOptions.model_validate(self.agent.eval.options)
        steps = self._steps(options)
        commands: list[MeasuredCommand] = []
        for number, step in enumerate(steps, 1):
            parsed = self.parse_command(step.run)
            repeated = any(parsed.name == other.name for other in commands)
            command = replace(
                parsed,
                name=f"{parsed.name} (step {number})" if repeated else parsed.name,
                expect=step.expect,
                creates=[posixpath.normpath(path) for path in step.creates],
            )
            commands.append(command)
        needed = any(self._needs_project(step.run) for step in steps)
        in_project = options.start_in == "project" if options.start_in else needed
        return replace(self.make_job(options, commands), in_project=in_project)

    def audit(self, eval_runner: EvalRunner, diff: Diff) -> None:
        """Compare results with the base, since the eval only compares the candidate with itself."""
        before, after = (
            command_results(eval_runner, diff.old),
            command_results(eval_runner, diff.new),
        )
        for command in self.plan().commands:
            usual, runs = before[command.name][:2], after[command.name]
            if not any(map(succeeded, usual)) and succeeded(runs[0]):
                refuse_blanket_catches(diff)
            if fault := _fault(command, usual, runs):
                raise Refusal(f"`{command.name}` {fault}", clip(runs[0].text, 3000))

    def _steps(self, options: OnboardingOptions) -> list[OnboardingStep]:
        steps = [*options.commands, *options.command, *options.steps]
        steps = steps or [OnboardingStep(run=line) for line in _first_steps(self.project)]
        if steps:
            last = steps.pop()
            expect, creates = last.expect + options.expect, last.creates + options.creates
            steps.append(OnboardingStep(run=last.run, expect=expect, creates=creates))
        return steps

    def _needs_project(self, line: str) -> bool:
        names = {it.name for it in programs_of(self.project)}
        line = OWN_MODULE.sub(lambda found: "" if found[1] in names else found[0], line)
        paths = (word for word in re.findall(r"[\w./-]+", line) if word not in names)
        return bool(NEEDS_PROJECT.search(line)) or any(map(self.project.has, paths))


def _first_steps(project: Project) -> list[str]:
    helps = [f"{name} --help" for name in main_programs(project, 1)]
    return list(dict.fromkeys([*helps, *readme_commands(project)]))


def _fault(command: MeasuredCommand, usual: list[CommandResult], runs: list[CommandResult]) -> str:
    """Find a result that the change lost.

    `usual` are the base's ordinary runs. `runs` are the candidate's: an ordinary run, then one for
    each condition.
    """
    if not any(map(succeeded, usual)):
        hidden = hidden_error(usual[0], runs[0]) if succeeded(runs[0]) else ""
        return hidden and f"exits with 0 but {hidden}"
    for condition, run in zip(CONDITIONS, runs[1:], strict=True):
        counted = not missing_result(command, runs[:2], run, condition)
        if counted and (fault := missing_result(command, usual, run, condition)):
            return f"lacks the result that it gives on the base [{condition.name}]: it {fault}"
    return ""
