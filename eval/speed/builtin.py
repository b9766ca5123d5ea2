"""What `speed` times, what it refuses, and the evidence that it gives."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated

from pydantic import BeforeValidator

from tenet.config.models import RepoPath, Table, listed
from tenet.errors import ConfigError
from tenet.judge.builtin import Proposal, Setting
from tenet.judge.diff import Diff, Refusal
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.evals import Eval
from tenet.records import Result, SpeedReport
from tenet.workspace.project import Project
from tenet.workspace.sandbox.base import Sandbox

from ..commands.builtin import CommandBuiltin, CommandLine
from ..commands.programs import programs_of
from .behaviour import require_same_behaviour
from .files import workload_files
from .report import MEMORY_FOR_DRAFT, MEMORY_REFUSED, Timings
from .sandbox.job import BYTECODE, WorkloadJob

SOURCE = "**/*.{py,pyx,js,mjs,cjs,jsx,ts,mts,cts,tsx,go,rs,c,h,cc,cpp}"
NO_WORKLOAD = "The project has no benchmarks that Tenet knows."
REMEDY = 'Name a workload: tenet speed "python bench.py", or [eval] command in an agent\'s file.'
COMPILE_PYTHON = f"""# compiling Python to bytecode
git ls-files '*.py' | grep -vE '(^|/)(tests?|docs?)/' |
  python3 -IX pycache_prefix="$HOME/{BYTECODE}" -m compileall -qq -i - \\
    --invalidation-mode checked-hash || true"""


class WorkloadOptions(Table):
    command: CommandLine | None = None
    holdout_command: CommandLine | None = None
    files: Annotated[tuple[RepoPath, ...], BeforeValidator(listed)] = ()


class WorkloadSpeed(CommandBuiltin):
    Options = WorkloadOptions
    score_key = "time"

    @classmethod
    def propose(cls, project: Project) -> Proposal:
        scope = {"files_in_scope": Setting([SOURCE], "The source. The workload is protected.")}
        return Proposal({}, scope, NO_WORKLOAD, REMEDY)

    @cached_property
    def options(self) -> WorkloadOptions:
        return WorkloadOptions.model_validate(self.agent.eval.options)

    @property
    def command(self) -> str:
        if not self.options.command:
            raise ConfigError(f"{self.agent.file}: {NO_WORKLOAD} {REMEDY}")
        return self.options.command

    def plan(self) -> WorkloadJob:
        commands, timeout = [self.parse_command(self.command)], self.agent.agent.time_budget_seconds
        return WorkloadJob(programs_of(self.project), commands, (), timeout)

    def eval(self, sandbox: Sandbox) -> Eval:
        has_python = any(path.endswith(".py") for path in self.project.paths)
        return replace(super().eval(sandbox), builds=(COMPILE_PYTHON,) if has_python else ())

    def holdout(self, sandbox: Sandbox) -> Eval | None:
        if not (command := self.options.holdout_command):
            return None
        options = self.agent.eval.options | {"command": command}
        table = self.agent.eval.model_copy(update={"options": options})
        held_out = replace(self, agent=self.agent.model_copy(update={"eval": table}))
        return replace(held_out.eval(sandbox), name="holdout")

    def own(self) -> list[str]:
        given = map(self.project.path, self.options.files)
        return [*given, *workload_files(self.agent, self.project, self.command)]

    def hidden(self) -> list[str]:
        if not (command := self.options.holdout_command):
            return []
        return [*workload_files(self.agent, self.project, command) - {*self.own()}]

    def audit(self, eval_runner: EvalRunner, diff: Diff) -> None:
        timings = Timings.latest(eval_runner, diff.old, diff.new)
        if growth := timings.memory_growth(*MEMORY_REFUSED):
            raise Refusal(growth)
        require_same_behaviour(eval_runner, diff.new)

    def conclude(
        self, eval_runner: EvalRunner, holdout: EvalRunner | None, result: Result
    ) -> Result:
        timings = Timings.latest(eval_runner, result.base, result.head)
        runners = [eval_runner, *([holdout] if holdout else [])]
        report = SpeedReport(
            command=self.command,
            benchmarks=(timings.total(self.command),),
            peak_mb=timings.peak_mb,
            behaviour=tuple(require_same_behaviour(each, result.head) for each in runners),
        )
        growth = timings.memory_growth(*MEMORY_FOR_DRAFT)
        return result.replace(speed=report).as_draft(growth and f"The change {growth}.")
