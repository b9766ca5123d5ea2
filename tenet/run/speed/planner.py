"""Having Claude write a workload and a holdout, in a conversation that the coder never sees."""

import posixpath
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from ...config.load import Loaded
from ...config.models import Agent
from ...errors import ConfigError, TenetError
from ...judge.judge import Judge
from ...languages import project_files
from ...model.client import Model
from ...model.conversation import Conversation, End, Finish, Tool, ToolError
from ...model.tools import bash_tool
from ...records import Record, Result, StopReason
from ...stop import Stop
from ...store.memos import Memos
from ...text import counted, one_line, render
from ...workspace.files import digest
from ...workspace.sandbox.shell import Shell
from ...workspace.workspace import Workspace
from ..agent_planner import AgentPlanner, WrittenAgent
from ..assemble import JudgeInputs, open_judge
from ..brief_files import FilePicker
from ..build.placing import commit_files
from ..context import Listener, Progress
from ..spec.writer import Declining, tool_definition
from .agent import speed_agent
from .workloads import FOLDER, Workloads, WorkloadTrial

TURNS, SECONDS = 15, 1800
MOST_USES, MOST_LISTED = 40, 150


class WrittenWorkloads(Record):
    workloads: Workloads | None = None
    declined: str = ""
    turns: int = 0


@dataclass(frozen=True)
class SpeedPlanner(AgentPlanner):
    metric, unfinished = "time", "The workload was not finished."

    workdir: str = "."
    function: str = ""  # the one that should be faster, where the request names one

    def _prepare(self, listener: Listener, stop: Stop) -> WrittenAgent | Result:
        written = self._written(listener, stop)
        if not (workloads := written.workloads):
            return self.end(StopReason.GAVE_UP, f"No workload was written. {written.declined}")
        note = render("speed/written.md", turns=counted(written.turns, "turn"))
        return WrittenAgent(workloads.files, self._load(workloads.options()), (note,))

    def _written(self, listener: Listener, stop: Stop) -> WrittenWorkloads:
        """They are saved, so that a crash or a repeated request does not pay again."""
        request, memos = self.request, Memos(self.log.lease).durable
        facts = [request.agent, request.task, request.steer.outsider, self.defaults.hex()]
        if saved := memos.get(key := f"workloads/{digest(self.base, *facts)}"):
            return WrittenWorkloads.model_validate(saved)
        agent = self._load({"command": "true"}).agent
        model = self._writer(agent)
        with stop.allowed(), self._judge(agent, self.base, listener) as (workspace, judge):
            judge.guard(self.base)  # a project that can't be tested should cost nothing
            listener(Progress("Writing the workload"))
            writer = _WorkloadWriter(lambda it, strict: self._faults(it, strict, listener))
            written = writer.work(workspace, model, self._brief(workspace, judge))
        if written.workloads:
            memos.put(key, written.model_dump(mode="json"))
        return written

    def _faults(self, workloads: Workloads, check_profile: bool, listener: Listener) -> list[str]:
        listed = self.mirror.git("ls-tree", "-rtz", "--name-only", self.base)
        if faults := workloads.misplaced(set(listed.split("\0"))):
            return faults
        listener(Progress("Trying the workload on the base"))
        evals = commit_files(self.mirror, self.base, workloads.files)
        with self._judge(self._load(workloads.options()).agent, evals, listener) as (_, judge):
            trial = WorkloadTrial(judge, workloads)
            faults = trial.faults()
            if not faults and check_profile and self.function:
                faults = trial.missed(self.function)
            return [*map(judge.rules.redact, faults)]

    def _load(self, options: dict[str, object]) -> Loaded:
        options = {**options, "target": self.request.speed_target}
        return speed_agent(self.request.agent, self.defaults, options, self.workdir)

    def _judge(
        self, agent: Agent, evals: str, listener: Listener
    ) -> AbstractContextManager[tuple[Workspace, Judge]]:
        inputs, memos = JudgeInputs(agent, self.base, evals), Memos(self.log.lease)
        return open_judge(inputs, self.mirror, self.host, memos, lambda it: listener(Progress(it)))

    def _brief(self, workspace: Workspace, judge: Judge) -> str:
        view, workdir = workspace.view(self.base), workspace.agent.workspace.workdir
        picker = FilePicker(workspace, judge.rules.may_write)
        files, name = picker.writable(view), self.function.replace("::", ".").rpartition(".")[2]
        found = self.mirror.git("grep", "-InwF", "-e", name, self.base, ok=(0, 1)) if name else ""
        uses = [one_line(line.removeprefix(f"{self.base}:")) for line in found.splitlines()]
        clues = picker.with_definitions(view, self.request.task)
        return render(
            "prompts/workload_brief.md",
            task=self.request.task,
            root=workspace.sandbox.work,
            workdir=workdir,
            folder=posixpath.relpath(FOLDER, workdir),
            files=sorted(files, key=lambda path: path.count("/"))[:MOST_LISTED],
            uses=uses[:: len(uses) // MOST_USES + 1],
            shown=picker.shown(view, clues, project_files(workspace.project(view)), False),
        )


@dataclass
class _WorkloadWriter:
    # Takes a submission, and whether to look for the function in its profile.
    find_faults: Callable[[Workloads, bool], list[str]]
    written: WrittenWorkloads | None = None
    rejected: list[Workloads] = field(default_factory=list)
    last_fault: str = ""

    def work(self, workspace: Workspace, model: Model, brief: str) -> WrittenWorkloads:
        deadline, go_on = model.deadline_in(SECONDS), render("prompts/workload_go.md")
        system = render("prompts/workload_writer.md", turns=TURNS)
        view = workspace.view(workspace.base)
        with workspace.open(view) as session, closing(Shell(session)) as shell:
            tools = [
                bash_tool(shell, lambda: model.seconds_until(deadline)),
                Tool(tool_definition("submit_workloads", Workloads), self._submit, timed=False),
                Tool(tool_definition("no_workload", Declining), self._decline),
            ]
            talk = Conversation(model, system, brief, go_on, tools, TURNS, deadline)
            if (ending := talk.run()).kind is End.DONE:
                ending = talk.run(go_on)
        if self.written is None:
            raise TenetError(
                f"No usable workload was written in {talk.turns} turns. Say more exactly what "
                f"should be faster, or give a command.\n{self.last_fault or ending.text}".strip()
            )
        return self.written.replace(turns=talk.turns)

    def _submit(self, arguments: dict[str, Any]) -> str:
        try:
            workloads = Workloads.model_validate(arguments)
        except ValidationError as error:
            raise ToolError(str(error)) from None
        try:
            # A compiler may inline the function out of the profile, so Claude may insist.
            faults = self.find_faults(workloads, workloads not in self.rejected)
        except ConfigError as error:  # such as a command with an open quote
            faults = [str(error)]
        if faults:
            self.rejected.append(workloads)
            self.last_fault = "\n\n".join(faults)
            raise ToolError(f"Not accepted. Fix these and submit again.\n\n{self.last_fault}")
        self.written = WrittenWorkloads(workloads=workloads)
        raise Finish("The workloads are frozen.")

    def _decline(self, arguments: dict[str, Any]) -> str:
        self.written = WrittenWorkloads(declined=one_line(str(arguments.get("reason", "")), 600))
        raise Finish("The maintainers will be told.")
