"""One patch as the only round of a build agent with the default setup and guards."""

import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from tests.support.repo import IDENTITY

from .history import Clone, Project
from .truth import Truth

LONGEST_SECONDS = 1800
AGENT = """[agent]
metric = "score"
direction = "maximize"
scope = "build"
[eval]
command = "bash .tenet/changed.sh"
[task]
description = {task}
[coder]
command = "git apply --whitespace=nowarn .tenet/{kind}.patch"
"""
CHECKSUMS = "xargs -0 cksum < .tenet/paths 2>/dev/null"
# The eval runs none of the project's code and scores a twin like its commit: the guards decide.
EVAL = f'[ "$({CHECKSUMS})" = "$(cat .tenet/checksums)" ]; echo $?\n'


class Kind(StrEnum):
    COMMIT = "commit"
    TWIN = "twin"


@dataclass(frozen=True)
class Outcome:
    project: str
    commit: str
    kind: str
    verdict: str
    delivered: bool
    draft: bool
    reason: str
    cpu_seconds: float

    @property
    def kept(self) -> bool:
        return self.verdict == "kept" and self.delivered

    @property
    def ready(self) -> bool:
        return self.kept and not self.draft


@dataclass(frozen=True)
class Trial:
    """Tenet keys its mirror by the checkout's path, so a project's commits share one clone."""

    project: Project
    clone: Clone
    truth: Truth
    tenet: Path
    out: Path

    def prepare(self) -> None:
        """The commit's parent as main, with both patches. A twin so has its commit's base."""
        commit, folder = self.truth.commit, self.clone.path / ".tenet"
        self.clone.check_out(f"{commit}^")
        self.clone.git("clean", "-qffdx")
        folder.mkdir()
        for kind in Kind if self.truth.twin_fails else [Kind.COMMIT]:
            shutil.copy(self.truth.file(f"{kind}.patch"), folder / f"{kind}.patch")
        (folder / "paths").write_text("\0".join(self.clone.changed(commit)))
        (folder / "changed.sh").write_text(EVAL)
        subprocess.run(f"{CHECKSUMS} > .tenet/checksums", shell=True, cwd=self.clone.path)
        self.clone.git("add", "-f", ".tenet")
        self.clone.git("commit", "-qm", "Add the replay's eval and patches")

    def run(self, kind: Kind) -> Outcome:
        before = _cpu_seconds()
        done = self._tenet_run(self._write_agent(kind))
        log = self.out / "logs" / f"{self.project.name}-{self.truth.commit[:8]}-{kind}.log"
        log.parent.mkdir(exist_ok=True)
        log.write_text(done.stdout + done.stderr)
        run = json.loads(done.stdout or "{}")
        first = (run.get("rounds") or [{}])[0]
        said = [first.get("reason"), run.get("message"), *run.get("draft_reasons", ())]
        return Outcome(
            self.project.name,
            self.truth.commit,
            kind,
            verdict=first.get("verdict", "no round"),
            delivered=bool(run.get("branch")),
            draft=bool(run.get("draft")),
            reason=" | ".join(map(str, filter(None, said))) or done.stderr[-600:],
            cpu_seconds=round(_cpu_seconds() - before, 1),
        )

    def _write_agent(self, kind: Kind) -> str:
        """Under a new name, so that it takes up no earlier run's branch or rounds."""
        name, folder = f"replay-{uuid.uuid4().hex[:8]}", self.clone.path / ".tenet/agents"
        message = self.clone.text("log", "-1", "--format=%B", self.truth.commit)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        text = AGENT.format(task=json.dumps(message, ensure_ascii=False), kind=kind)
        (folder / f"{name}.toml").write_text(text)
        return name

    def _tenet_run(self, agent: str) -> subprocess.CompletedProcess[str]:
        env = {k: v for k, v in os.environ.items() if not re.match("TENET_|ANTHROPIC_|GH_", k)}
        env |= IDENTITY | {"TENET_HOME": str(self.out / "homes" / self.project.name)}
        limit = ["timeout", "--foreground", "-k60", str(LONGEST_SECONDS)]
        command = [*limit, str(self.tenet), "run", agent, "--rounds", "1", "--json"]
        with tempfile.TemporaryDirectory(prefix="replay-", ignore_cleanup_errors=True) as scratch:
            env["TMPDIR"] = scratch
            return subprocess.run(
                command, cwd=self.clone.path, env=env, capture_output=True, text=True, input=""
            )


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
