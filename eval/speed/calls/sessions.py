"""Recording calls and replaying them, each in a sandbox of its own."""

import json
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tenet.judge.eval_runner import EvalRunner
from tenet.languages.base import Language
from tenet.languages.suites import REPORT, REPORTERS, activate_reporters
from tenet.workspace.files import read_inside
from tenet.workspace.sandbox.session import Session
from tenet.workspace.views import View

from .functions import JAVASCRIPT, Changes
from .instrument import instrumented
from .models import CallOutcome, FunctionCall

CODE = Path(__file__).with_name("sandbox")
REPLAY = {"python": "python3 {}/tenet_replay.py", "node": "node {}/replay.cjs"}
RECORDS = ".tenet-calls"  # in the home, since the eval clears the temporary folders after a run
# For each function in each process, and in bytes.
LIMITS = {"calls_from_outside": 400, "calls_from_inside": 40, "largest_call": 200_000}
MOST_RECORDED, MOST_RECORD_BYTES = 4000, 16 * 1024 * 1024
# For the base; what is compared with it gets PATIENCE times as long. Each kind of call, from the
# workload or from the tests, has SECONDS of its own, so that slow ones can't crowd out the rest.
SECONDS, SECONDS_A_CALL = 4, 3
PATIENCE = 5


@dataclass
class CallSessions:
    eval_runner: EvalRunner
    language: Language
    sources: list[str]
    changes: Changes
    # What the base's replay found: each class's attributes, and where each function is exported.
    attributes: dict[str, list[str]] = field(default_factory=dict)

    def record(self, commit: str, commands: list[str], from_workload: bool) -> list[FunctionCall]:
        """A command that fails or runs out of time still leaves the calls that it made."""
        workspace, lines, calls = self.eval_runner.workspace, [], []
        with self._open(commit, recording=True) as (session, folder):
            out = f"{workspace.sandbox.home}/{RECORDS}"
            start = f"mkdir -p {out}; {activate_reporters(workspace.sandbox, folder, out)}"
            for command in commands:
                session.run(start + command, workspace.agent.agent.time_budget_seconds)
            with suppress(OSError):
                record = f"home/{RECORDS}/{REPORT}"
                lines = read_inside(session.upper, record, MOST_RECORD_BYTES)[0].splitlines()
        for line in lines:
            with suppress(ValueError, TypeError):  # a process may have ended in mid-line
                calls.append(FunctionCall(**json.loads(line), from_workload=from_workload))
        return sorted(calls, key=lambda call: not call.from_outside)[:MOST_RECORDED]

    def replay(
        self, commit: str, calls: list[FunctionCall], patience: int = 1
    ) -> list[CallOutcome]:
        """The outcomes in order. They end early only if the process does."""
        seconds, own = patience * SECONDS, f"calls/{self.language.name}-reporter"
        plan = {"calls": [*map(vars, calls)], "attributes": self.attributes, "seconds": seconds}
        plan["seconds_a_call"] = patience * SECONDS_A_CALL
        with self._open(commit, recording=False) as (session, _):
            (session.folder / "io" / own / "calls.json").write_text(json.dumps(plan))
            command = REPLAY[self.language.name].format(shlex.quote(f"{session.sandbox.io}/{own}"))
            session.run(f"PYTHONHASHSEED=0 {command}", 25 * seconds)
            lines = session.left(f"{own}/outcomes.jsonl", 1 << 28).splitlines()
            with suppress(ValueError):
                self.attributes = self.attributes or json.loads(
                    session.left(f"{own}/attributes.json")
                )
        outcomes = []
        with suppress(ValueError, TypeError):
            for line in lines[: len(calls)]:
                outcomes.append(CallOutcome(**json.loads(line)))
        return outcomes

    @contextmanager
    def _open(self, commit: str, recording: bool) -> Iterator[tuple[Session, str]]:
        """The recorder takes the test reporter's place, and so reaches every process."""
        workspace, view = self.eval_runner.workspace, self._view(commit, recording)
        run, files = self.eval_runner.eval, self.eval_runner.files
        with workspace.open(view, None, run.mounts, run.readonly(files)) as session:
            folder = session.folder / "io/calls"
            for name in REPORTERS:
                (folder / name).mkdir(parents=True)
                (folder / name / "activate.sh").touch()
            own = folder / f"{self.language.name}-reporter"
            for source in (REPORTERS[own.name], CODE / self.language.name):
                shutil.copytree(
                    source, own, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
                )
            job = {
                "root": session.sandbox.work,
                "sources": self.sources,
                "changed": [*self.changes.functions],
                "other_parameters": [*self.changes.other_parameters],
            }
            (own / "job.json").write_text(json.dumps(job | LIMITS))
            yield session, f"{session.sandbox.io}/calls"

    def _view(self, commit: str, recording: bool) -> View:
        workspace = self.eval_runner.workspace
        mirror, files = workspace.mirror, workspace.view(commit).files
        entries = [
            replace(
                entry, blob=mirror.new_blob(instrumented(path, mirror.blob(entry.blob), recording))
            )
            for path in self.sources
            if JAVASCRIPT.search(path) and (entry := files.get(path)) and entry.is_file
        ]
        return workspace.view_with(commit, entries) if entries else workspace.view(commit)
