"""Running an eval once, on a fresh copy of a tree."""

import codecs
import posixpath
import re
import secrets
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..languages import language_of
from ..records import Reading
from ..text import clip
from ..workspace.project import Project
from ..workspace.sandbox.base import Sandbox
from ..workspace.sandbox.process import Output
from ..workspace.sandbox.session import Session
from ..workspace.views import View
from ..workspace.workspace import Workspace
from .diff import Refusal
from .evalfiles import ALWAYS, EvalFiles
from .new_tests import SelectedTests
from .output.scores import OUTPUT_KEPT, EvalOutput, NoScore, read_score
from .pipes import PipeWatch, Stages
from .regression import GuardRun


@dataclass(frozen=True)
class Eval:
    name: str  # for messages
    command: str
    called: bool = False  # through a harness that calls `evaluate`
    tools: tuple[str, ...] = ()  # commands that install what it needs
    mounts: Mapping[str, Path] = field(default_factory=dict)  # by name, under `Sandbox.run`
    runs_programs: bool = False  # the project's entry points, which must be built first
    builds: tuple[str, ...] = ()  # commands that prepare each tree for it, once
    writes_own_folder: bool = False  # as a benchmark does that saves its results beside itself
    env: Mapping[str, str] = field(default_factory=dict)
    extendable: bool = False  # whether `extending`, `save_run` and `load_run` can work
    # A built-in that counts and does not time. It is repeated less, and its limit follows the base.
    steady: bool = False
    # A gain takes one run in its round, and one that must agree with it before delivery.
    single_run: bool = False
    # It runs no tests and its changes mostly gain, so a round's guards need not wait for its score.
    beside_guards: bool = False

    @classmethod
    def of_script(cls, name: str, path: str, project: Project, sandbox: Sandbox) -> "Eval":
        """The eval that runs a file of the repository, by its ending or its first line."""
        content, script = project.read(path), f"{sandbox.work}/{path}"
        text = content.decode("utf-8-sig", "replace")
        if not (run := language_of(path).eval_script(script, text, sandbox)):
            suffix = posixpath.splitext(path)[1].lower()
            return cls(name, f"{_interpreter(suffix, content)} {shlex.quote(script)}")
        mounts = {run.harness.name: run.harness} if run.harness else {}
        return cls(name, run.command, bool(run.harness), run.tools, mounts)

    def run(
        self, workspace: Workspace, view: View, files: EvalFiles, alone: bool, limit: float
    ) -> tuple[Reading, float]:
        """What it read, and how many seconds it took. Raises Refusal if it gave no score."""
        # Only the harness knows the marker, so nothing else can print the returned value's line.
        agent, marker = workspace.agent, f"{secrets.token_hex(12)} "
        env = {"EVAL_DATA_PATH": f"{workspace.sandbox.work}/{files.data}"} if files.data else {}
        env |= {"TENET_MARKER": marker} if self.called else {}
        with workspace.open(
            view, {**env, **self.env}, self.mounts, self.readonly(files)
        ) as session:
            output, stages = self.execute(workspace, view, session, limit, alone)
        try:
            reading = read_score(self._source(output, marker), agent.agent.metric, agent.builds)
            return reading.replace(stages=stages), output.seconds
        except NoScore as fault:
            raise Refusal(f"the {self.name} {fault}", clip(output.text, OUTPUT_KEPT)) from None

    def extending(self, earlier: View, tests: SelectedTests) -> Self:
        """An eval that runs only these tests, and adds them to its last run on `earlier`."""
        raise NotImplementedError

    def save_run(self, tree: str, folder: Path) -> None:
        """Write what `extending` needs of the last run on that tree into an empty folder."""
        raise NotImplementedError

    def load_run(self, tree: str, folder: Path) -> None:
        """Take a saved run as the last one on that tree. Raises OSError or ValueError."""
        raise NotImplementedError

    def guard_run(self, tree: str, guard: str) -> GuardRun | None:
        """The guard's results, if the eval's last run on that tree ran the same suite."""
        return None

    def readonly(self, files: EvalFiles) -> tuple[str, ...]:
        return ALWAYS if self.writes_own_folder else files.protected

    def execute(
        self, workspace: Workspace, view: View, session: Session, limit: float, alone: bool
    ) -> tuple[Output, Stages]:
        if self.mounts:  # a harness or a built-in prints the score, so there is no pipe to watch
            return session.run(self.command, limit, alone), {}
        watch = PipeWatch.start(session)
        output = session.run(watch.command(self.command), limit, alone)
        return output, watch.stages(output)

    def _source(self, output: Output, marker: str) -> EvalOutput:
        if output.failure:
            raise NoScore(output.failure)
        if not self.called:
            return EvalOutput(output.stdout, output.stderr)
        before, *results = output.stdout.split(marker)
        if len(results) != 1:
            raise NoScore("ended before `evaluate` returned a score")
        value, _, after = results[0].partition("\n")
        return EvalOutput(before + after, output.stderr, value)


def _interpreter(suffix: str, content: bytes) -> str:
    """The program that runs a script, which may not be executable. Empty for a binary."""
    text = content.decode("utf-8-sig", "replace")
    if suffix not in (".sh", ".bash"):
        if text.startswith("#!"):
            # From PATH, where the sh is one whose pipes can be watched.
            return re.sub(r"^(/usr)?/bin/sh\b", "sh", text[2:].partition("\n")[0].strip())
        if text.startswith("\x7fELF"):
            return ""
    if "\r\n" in text or content.startswith(codecs.BOM_UTF8):
        # Bash can't read a file saved on Windows, so it gets the text, with the file's path as $0.
        return shlex.join(["bash", "-c", text.replace("\r\n", "\n")])
    return "bash"
