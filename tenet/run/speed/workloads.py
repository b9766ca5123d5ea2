"""A workload and its holdout as Claude submits them, and the trial that they must pass."""

import re
from dataclasses import dataclass

from pydantic import BaseModel, Field

from ...config.models import RepoPath, Text
from ...judge.judge import Judge
from ...languages import MANIFEST
from ...text import clip, render
from ...workspace.files import is_under
from ...workspace.sandbox.process import Output

FOLDER = ".tenet/speed"
SHORTEST_SECONDS, LONGEST_SECONDS = 0.15, 6  # the prompt asks for about one
LONGEST_FILE = 20_000  # characters


class WorkloadFile(BaseModel):
    path: RepoPath = Field(description="A new file, from the repository's root")
    text: str = Field(min_length=1, max_length=LONGEST_FILE)
    command: Text = Field(description="Runs it once, from the working folder")


class Workloads(BaseModel):
    workload: WorkloadFile
    holdout: WorkloadFile

    @property
    def files(self) -> dict[str, str]:
        return {each.path: each.text for each in (self.workload, self.holdout)}

    def options(self) -> dict[str, object]:
        """The built-in's."""
        return {
            "command": self.workload.command,
            "files": [self.workload.path],
            "holdout_command": self.holdout.command,
            "holdout_files": [self.holdout.path],
        }

    def misplaced(self, taken: set[str]) -> list[str]:
        """`taken` has the base's files and folders."""
        faults = ["The holdout needs a file of its own."] if len(self.files) == 1 else []
        for path in self.files:
            reserved = is_under(path, ".tenet", ".github", ".git") and not is_under(path, FOLDER)
            if path in taken or path in (".", FOLDER) or reserved or MANIFEST.search(path):
                faults.append(f"{path} exists or is reserved. Give a new file's path.")
        return faults


@dataclass(frozen=True)
class WorkloadTrial:
    """Runs the workloads on the base, in the judge that would measure them."""

    judge: Judge
    workloads: Workloads

    def faults(self) -> list[str]:
        shown, held = (self._run_twice(hidden) for hidden in (False, True))
        found = [*_faults("workload", *shown), *_faults("holdout", *held)]
        if not found and shown[0].stdout == held[0].stdout:
            found.append("The holdout prints what the workload does. Give it other inputs.")
        return found

    def missed(self, function: str) -> list[str]:
        """A fault if the workload's profile does not have the function that should be faster."""
        judge = self.judge
        assert judge.builtin, "its agent is the built-in speed"
        profile = judge.builtin.briefing(judge.eval_runner, judge.workspace.base)
        name = re.escape(re.split(r"\.|::", function)[-1])
        if "<output" not in profile or re.search(rf"\b{name} \(", profile):
            return []
        return [render("speed/missed.md", function=function, profile=profile)]

    def _run_twice(self, hidden: bool) -> tuple[Output, Output]:
        """In one session, so that the second run has nothing left to compile."""
        workspace, protected = self.judge.workspace, self.judge.rules.files.protected
        command = (self.workloads.holdout if hidden else self.workloads.workload).command
        view = workspace.view(workspace.base, hidden)
        with workspace.open(view, {"PYTHONHASHSEED": "0"}, readonly=protected) as session:
            first = session.run(command, workspace.agent.agent.time_budget_seconds)
            return first, first if first.failure else session.run(command, 10 * LONGEST_SECONDS)


def _faults(name: str, first: Output, second: Output) -> list[str]:
    if second.failure:
        return [f"The {name} {second.failure}.\n{clip(second.text, 2000)}"]
    faults = []
    if not SHORTEST_SECONDS <= second.seconds <= LONGEST_SECONDS:
        faults.append(f"The {name} takes {second.seconds:.2f} s. Scale it to about one second.")
    # `go test` ends with a line of its own, which has the time.
    results = [re.sub(r"(?m)^(ok\s|PASS$).*", "", run.stdout).strip() for run in (first, second)]
    if not results[0]:
        faults.append(f"The {name} prints no result, so its behaviour can't be compared.")
    elif results[0] != results[1]:
        shown = "\n".join(clip(each, 600) for each in results)
        faults.append(f"The {name} prints something else in each run:\n{shown}")
    return faults
