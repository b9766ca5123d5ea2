"""Running an eval once, on a fresh copy of a tree."""

import posixpath
import re
import secrets
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..agents.records import Reading
from ..text import clip
from ..workspace.process import Output
from ..workspace.project import Project
from ..workspace.sandbox import Sandbox
from ..workspace.trees import View
from ..workspace.workspace import Workspace
from .evalfiles import EvalFiles
from .output.scores import OUTPUT_KEPT, NoScore, Source, read_score
from .refusal import Refusal

HARNESS = Path(__file__).with_name("harness")
TYPESCRIPT, JAVASCRIPT = (".ts", ".mts", ".cts", ".tsx"), (".js", ".mjs", ".cjs")
PYTHON_DEFINES = re.compile(r"(?m)^(?:(?:async\s+)?def\s+evaluate\s*\(|evaluate\s*=)")
# With a second required argument it is the script's own helper, and the script is run.
NEEDS_MORE = re.compile(r"(?m)^def\s+evaluate\s*\(\s*\w+[\w\s:.]*,\s*\w+[\w\s:.]*[,)]")
NODE_DEFINES = re.compile(
    r"export\s+(?:default\s+)?(?:async\s+)?(?:function|const|let|var)\s+evaluate\b"
    r"|export\s+default\s+evaluate\b|exports\.evaluate\s*="
    r"|(?:export|module\.exports\s*=)\s*\{[^}]{0,2000}\bevaluate\b"
)
INSTALL_TSX = "command -v tsx || npm install -g tsx@4"


@dataclass(frozen=True)
class Eval:
    name: str  # for messages
    command: str
    called: bool = False  # through a harness that calls `evaluate`
    tools: tuple[str, ...] = ()  # commands that install what it needs
    mounts: Mapping[str, Path] = field(default_factory=dict)  # by name, under `Sandbox.run`

    @classmethod
    def of_script(cls, name: str, path: str, project: Project, sandbox: Sandbox) -> "Eval":
        text = project.read(path).decode("utf-8-sig", "replace")
        suffix, script = posixpath.splitext(path)[1].lower(), shlex.quote(f"{sandbox.work}/{path}")
        harness = shlex.quote(f"{sandbox.run}/harness/evaluate")
        if suffix == ".py":
            called = bool(PYTHON_DEFINES.search(text)) and not NEEDS_MORE.search(text)
            # The candidate comes before any copy that this machine's Python has installed.
            path_first = 'PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$PWD"'
            return cls(name, f"{path_first} python3 {f'{harness}.py ' * called}{script}", called)
        if suffix in TYPESCRIPT + JAVASCRIPT:
            called, typed = bool(NODE_DEFINES.search(text)), suffix in TYPESCRIPT
            command = f"{'tsx' if typed else 'node'} {f'{harness}.mjs ' * called}{script}"
            return cls(name, command, called, (INSTALL_TSX,) * typed)
        if suffix in (".sh", ".bash") or not text.startswith(("#!", "\x7fELF")):
            if "\r\n" in text or project.read(path).startswith(b"\xef\xbb\xbf"):
                return cls(
                    name, shlex.join(["bash", "-c", text.replace("\r\n", "\n")]) + f" {script}"
                )
            return cls(name, f"bash {script}")
        # By its first line, since a checkout from Windows has lost the executable bit.
        interpreter = text[2:].partition("\n")[0].strip() if text.startswith("#!") else ""
        return cls(name, f"{interpreter} {script}")

    def run(
        self, workspace: Workspace, view: View, files: EvalFiles, alone: bool
    ) -> tuple[Reading, float]:
        """What it read, and how many seconds it took."""
        agent, marker = workspace.agent, f"{secrets.token_hex(12)} "
        env = {"EVAL_DATA_PATH": f"{workspace.sandbox.work}/{files.data}"} if files.data else {}
        env |= {"TENET_MARKER": marker} if self.called else {}
        mounts = {"harness": HARNESS, **self.mounts}
        with workspace.open(view, env, mounts, files.protected) as session:
            output = session.run(self.command, agent.agent.time_budget_seconds, alone)
        try:
            source = self._source(output, marker)
            return read_score(source, agent.agent.metric, agent.builds), output.seconds
        except NoScore as fault:
            raise Refusal(f"the {self.name} {fault}", clip(output.text, OUTPUT_KEPT)) from None

    def _source(self, output: Output, marker: str) -> Source:
        if output.failure:
            raise NoScore(output.failure)
        if not self.called:
            return Source(output.stdout, output.stderr)
        before, *results = output.stdout.split(marker)
        if len(results) != 1:
            raise NoScore("ended before `evaluate` returned a score")
        value, _, after = results[0].partition("\n")
        return Source(before + after, output.stderr, value)
