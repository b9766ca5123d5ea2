"""What a project's own tests say of a commit and its twin, in a plain install outside Tenet."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

from ..projects import OWN_COPIES
from .faults import Fault, faults
from .history import WORK, Clone, Project

FAULTS_TRIED = 3
LONGEST_SECONDS = 900
TIMED_OUT = (124, 137, -9)  # from timeout(1)
MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "package.json", "*lock*")
INSTALL = """
if [ -f pnpm-lock.yaml ]; then
  corepack enable --install-directory "$TOOLS/bin" && pnpm install --ignore-scripts
elif [ -f package.json ]; then npm install --ignore-scripts --no-audit --no-fund
else
  uv venv -q --clear --python "$PYTHON" "$TOOLS" &&
    uv pip install -q -e '.[tests]' pytest pytest-cov
fi"""


@dataclass(frozen=True)
class Truth:
    commit: str
    passes: bool
    fault: str = ""
    twin_fails: bool = False

    def file(self, suffix: str) -> Path:
        return WORK / "truth" / f"{self.commit}.{suffix}"


def selected(project: Project, mirrors: Path | None) -> Iterator[Truth]:
    """The newest commits that change source and tests, and pass. Tenet has no say in this."""
    (WORK / "truth").mkdir(parents=True, exist_ok=True)
    with _lock_file(project).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        clone = Clone.of(project, OWN_COPIES / "replay" / project.name, mirrors)
    truths = map(PlainInstall(project, clone).truth, clone.candidates(project))
    return islice((truth for truth in truths if truth.passes), project.count)


def _lock_file(project: Project) -> Path:
    (OWN_COPIES / "replay").mkdir(parents=True, exist_ok=True)
    return OWN_COPIES / "replay" / f"{project.name}.lock"


@dataclass(frozen=True)
class PlainInstall:
    project: Project
    clone: Clone

    def truth(self, commit: str) -> Truth:
        file = Truth(commit, False).file("json")
        if not file.exists():
            with _lock_file(self.project).open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not file.exists():  # another replay may have held the lock for this commit
                    draft = file.with_suffix(".part")
                    draft.write_text(json.dumps(asdict(self._measure(commit))))
                    draft.rename(file)
        return Truth(**json.loads(file.read_text()))

    def _measure(self, commit: str) -> Truth:
        failing = Truth(commit, passes=False)
        self.clone.check_out(commit)
        log = failing.file("log")
        if not self._install(log):
            return failing
        began = time.monotonic()
        if self._run(self.project.test, log):
            return failing
        failing.file("commit.patch").write_bytes(self.clone.patch(commit))
        return self._with_twin(Truth(commit, passes=True), 20 + 4 * (time.monotonic() - began))

    def _with_twin(self, truth: Truth, seconds: float) -> Truth:
        """The first fault that the tests catch, or else the last. One that hangs is passed over."""
        tried = ((f, *self._try(truth, f, seconds)) for f in self._faults(truth.commit))
        ended = (trial for trial in tried if trial[1] not in TIMED_OUT)
        for fault, status, patch in islice(ended, FAULTS_TRIED):
            truth = Truth(truth.commit, True, str(fault), twin_fails=status != 0)
            truth.file("twin.patch").write_bytes(patch)
            if truth.twin_fails:
                break
        return truth

    def _faults(self, commit: str) -> list[Fault]:
        found = faults(self.clone, self.project, commit)
        return [fault for fault in found if fault.distance == found[0].distance]

    def _try(self, truth: Truth, fault: Fault, seconds: float) -> tuple[int, bytes]:
        self.clone.check_out(truth.commit)
        file = self.clone.path / fault.path
        file.write_bytes(fault.applied(file.read_bytes().decode()).encode())
        patch = self.clone.patch(truth.commit)
        return self._run(self.project.test, truth.file("twin.log"), seconds), patch

    def _install(self, log: Path) -> bool:
        """Afresh, unless the manifests are those of the last install."""
        stamp, manifests = self._tools / "manifests", self.clone.git("ls-files", "-s", *MANIFESTS)
        if stamp.exists() and stamp.read_bytes() == manifests:
            return True
        shutil.rmtree(self._tools, ignore_errors=True)
        self.clone.git("clean", "-qffdx")
        if self.clone.git("ls-files", "package.json"):
            (self._tools / "bin").mkdir(parents=True)
        if self._run(INSTALL, log):
            return False
        self.clone.git("checkout", "-q", ".")  # an installer may rewrite its lock file
        stamp.write_bytes(manifests)
        return True

    @property
    def _tools(self) -> Path:
        return self.clone.path.with_suffix(".tools")

    def _run(self, command: str, log: Path, seconds: float = LONGEST_SECONDS) -> int:
        tools, python = str(self._tools), sys.executable
        path = f"{tools}/bin:{Path(python).parent}:{os.environ['PATH']}"
        env = {"PATH": path, "TOOLS": tools, "VIRTUAL_ENV": tools, "PYTHON": python, "CI": "1"}
        # Python takes cached bytecode for current if the file's size and second are the same.
        env = os.environ | env | {"PYTHONDONTWRITEBYTECODE": "1"}
        limited = ["timeout", "-k5", str(seconds), "bash", "-c", command]
        with log.open("w") as out:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
            return subprocess.run(limited, cwd=self.clone.path, env=env, **streams).returncode
