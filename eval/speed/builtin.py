"""What `speed` times, what it refuses, and the evidence that it gives."""

import re
import shlex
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
from tenet.languages.scripts import expanded
from tenet.records import BenchmarkTime, Result, SpeedReport
from tenet.text import listing, render
from tenet.workspace.project import Project
from tenet.workspace.sandbox.base import Sandbox

from ..commands.builtin import CommandBuiltin, CommandLine
from ..commands.programs import programs_of
from . import preparing
from .behaviour import require_same_behaviour
from .benchmarks import Harness, benchmark_command, harness_of
from .calls.check import CallCheck
from .files import RUNS_TESTS, WorkloadFiles, loaded_with_tests, workload_files
from .profile import Profile, hottest, largest_saving, profiler_for, take_profile
from .report import MEMORY_FOR_DRAFT, MEMORY_REFUSED, Timings, explanation, sources_of
from .sandbox.job import WorkloadJob

SOURCE = "**/*.{py,pyx,js,mjs,cjs,jsx,ts,mts,cts,tsx,go,rs,c,h,cc,cpp}"
NO_WORKLOAD = (
    "The project has no benchmarks for pytest-benchmark, asv, vitest bench, go test or criterion."
)
REMEDY = 'Name a workload: [eval] command = "python bench.py", or run tenet speed "COMMAND".'
CLOCKS = r"(?:perf_counter|process_time|monotonic|default_timer|hrtime|performance\.now|Date\.now)"
REPLACES_CLOCK = re.compile(
    rf"(?m)(?:(?:\.|\b(?=\w+\.now)){CLOCKS}\w*(?:\.bigint)?\s*=[^=]|setattr\(.*{CLOCKS}).*"
)

Paths = Annotated[tuple[RepoPath, ...], BeforeValidator(listed)]


class WorkloadOptions(Table):
    command: CommandLine | None = None
    files: Paths = ()  # from the repository's root: protected, beyond what the command names
    holdout_command: CommandLine | None = None
    holdout_files: Paths = ()
    target: str = ""  # what `tenet speed` was asked for; its agent has no file


class WorkloadSpeed(CommandBuiltin):
    Options = WorkloadOptions
    score_key = "time"

    @classmethod
    def propose(cls, project: Project) -> Proposal:
        scope = {"files_in_scope": Setting([SOURCE], "The source. The benchmarks are protected.")}
        if not (command := benchmark_command(project)):
            return Proposal({}, scope, NO_WORKLOAD, REMEDY)
        about = "It runs up to 80 times for a verdict, so select the benchmarks that matter."
        return Proposal({"command": Setting(command, about)}, scope)

    @cached_property
    def options(self) -> WorkloadOptions:
        return WorkloadOptions.model_validate(self.agent.eval.options)

    @cached_property
    def command(self) -> str:
        if not (command := self.options.command or benchmark_command(self.project)):
            raise ConfigError(f"{self.agent.file}: {NO_WORKLOAD} {REMEDY}")
        return command

    @cached_property
    def harness(self) -> Harness | None:
        return harness_of(self.command, self.project)

    @cached_property
    def profiler(self) -> str:
        return profiler_for(self.command, self.project)

    def plan(self) -> WorkloadJob:
        command, timeout = self.parse_command(self.command), self.agent.agent.time_budget_seconds
        if linked := preparing.without_linking(self.command):
            command = replace(command, argv=["bash", "-c", linked])
        build = preparing.before_each_run(self.command)
        job = WorkloadJob(programs_of(self.project), [command], build, timeout)
        return replace(job, harness=getattr(self.harness, "name", ""), profiler=self.profiler)

    def tools(self) -> list[str]:
        package = self.harness and self.harness.package
        return [
            *super().tools(),
            *([preparing.install_package(package)] if package else []),
            *([preparing.INSTALL_PY_SPY] if self.profiler == "py-spy" else []),
            *preparing.compile_dependencies(self.command, self.project, self.agent),
        ]

    def eval(self, sandbox: Sandbox) -> Eval:
        builds = preparing.build_commands(self.command, self.project)
        builds_itself = bool(preparing.CARGO.search(self.command))
        return replace(
            super().eval(sandbox),
            builds=tuple(builds),
            runs_programs=not builds_itself,
            writes_own_folder=True,
        )

    def holdout(self, sandbox: Sandbox) -> Eval | None:
        return replace(self._held_out.eval(sandbox), name="holdout") if self._held_out else None

    def own(self) -> list[str]:
        benchmarks = self.harness.files(self.project) if self.harness else ()
        own = [*self.options.files, *map(self.project.path, benchmarks)]
        return [*own, *self._files.named, *self._files.supporting]

    def hidden(self) -> list[str]:
        """Not the data that only a holdout's script names, which the tests may need too."""
        if not self._held_out:
            return []
        return [*{*self.options.holdout_files, *self._held_out._files.named} - {*self.own()}]

    def briefing(self, eval_runner: EvalRunner, commit: str) -> str:
        workspace, profile = eval_runner.workspace, self._profile(eval_runner, commit)
        project = workspace.project(workspace.view(commit))
        shown = hottest(profile, project, eval_runner.files.protected)
        return render("prompts/profile.md", command=self.command, **shown)

    def admit(self, diff: Diff) -> None:
        """A benchmark tool reads the clock in the same process as the code that it times."""
        for path, text in diff.added.items() if self.harness else ():
            if found := REPLACES_CLOCK.search(text):
                raise Refusal(f"replaces a clock in {path}: {found[0].strip()[:100]}")

    def audit(self, eval_runner: EvalRunner, diff: Diff) -> None:
        self._require_same_tests(diff)
        timings = Timings.latest(eval_runner, diff.old, diff.new)
        if growth := timings.memory_growth(*MEMORY_REFUSED):
            raise Refusal(growth)
        if timings.slowdown_is_unclear():  # the score may have needed only three pairs
            eval_runner.confirm(diff.old, diff.new, timings.before[0].score)
            timings = Timings.latest(eval_runner, diff.old, diff.new)
        timings.refuse_slowdown()
        self._compare_behaviour(eval_runner, diff.new)
        self._calls.require_equal(eval_runner, diff.new)

    def conclude(
        self, eval_runner: EvalRunner, holdout: EvalRunner | None, result: Result
    ) -> Result:
        timings = Timings.latest(eval_runner, result.base, result.head)
        timings.refuse_slowdown()
        behaviour = [self._compare_behaviour(eval_runner, result.head)]
        calls = self._calls.require_equal(eval_runner, result.head)
        behaviour.append(render("speed/calls.md", report=calls))
        report = SpeedReport(
            target=self.options.target,
            harness=getattr(self.harness, "name", ""),
            total=timings.total("geometric mean" if self.harness else self.command),
            benchmarks=tuple(timings.benchmarks()),
            peak_mb=timings.peak_mb,
            why=self._why(eval_runner, result),
            sources=sources_of(eval_runner),
        )
        if holdout:
            report = report.replace(holdout=self._check_holdout(holdout, result, behaviour))
        result = result.replace(speed=report.replace(behaviour=tuple(behaviour)))
        if report.target:
            result = result.replace(reproduce=self._by_hand(result))
        growth = timings.memory_growth(*MEMORY_FOR_DRAFT)
        return result.as_draft(growth and f"The change {growth}.", *calls.doubts)

    def _require_same_tests(self, diff: Diff) -> None:
        """It is no part of `admit`, since a maintainer may ask for a test in a revision."""
        runs_tests = self.harness or RUNS_TESTS.search(expanded(self.command, self.project))
        if runs_tests and not diff.last_revision and (changed := loaded_with_tests(diff)):
            raise Refusal(f"changes files that the workload may load: {listing(changed)}")

    def _check_holdout(
        self, holdout: EvalRunner, result: Result, behaviour: list[str]
    ) -> BenchmarkTime | None:
        """The refusal is stored, so it must not show a later coder what the holdout prints."""
        if not self._held_out or self.agent.eval.holdout:  # a script is a holdout like any other
            return None
        try:
            behaviour.append(self._held_out._compare_behaviour(holdout, result.head))
        except Refusal:
            raise Refusal("the holdout's output, exit status or written files differ") from None
        return Timings.latest(holdout, result.base, result.head).total("holdout")

    def _compare_behaviour(self, eval_runner: EvalRunner, commit: str) -> str:
        """Returns a sentence on what was compared."""
        if self.harness:  # it prints only times, and each run checks its exit status
            return render("speed/harness.md", harness=self.harness.name)
        return require_same_behaviour(eval_runner, commit)

    def _why(self, eval_runner: EvalRunner, result: Result) -> str:
        before, after = (self._profile(eval_runner, each) for each in (result.base, result.head))
        saving = largest_saving(before, after, (result.final or 0) / (result.baseline or 1))
        said = explanation(eval_runner.workspace.mirror, result.base, result.head)
        return f"{said} {saving}".strip()

    def _by_hand(self, result: Result) -> str:
        commits, folder = (result.base[:12], result.head[:12]), shlex.quote(self.project.workdir)
        return render("speed/reproduce.sh", commits=commits, folder=folder, command=self.command)

    def _profile(self, eval_runner: EvalRunner, commit: str) -> Profile:
        if commit not in self._profiles:
            eval_runner.workspace.progress("Profiling the workload")
            self._profiles[commit] = take_profile(eval_runner, commit, self.profiler)
        return self._profiles[commit]

    @cached_property
    def _calls(self) -> CallCheck:
        return CallCheck()

    @cached_property
    def _files(self) -> WorkloadFiles:
        return workload_files(self.agent, self.project, self.command)

    @cached_property
    def _profiles(self) -> dict[str, Profile]:
        return {}

    @cached_property
    def _held_out(self) -> "WorkloadSpeed | None":
        """The same built-in, with the holdout as its workload."""
        if not (command := self.options.holdout_command):
            return None
        options = {"command": command}
        table = self.agent.eval.model_copy(update={"options": options})
        return replace(self, agent=self.agent.model_copy(update={"eval": table}))
