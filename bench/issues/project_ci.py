"""A project's own commands, run on a commit outside Tenet and outside any sandbox."""

import hashlib
import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from ..projects import run
from . import ClosedIssue

MANIFESTS = ("package.json", "package-lock.json", "pyproject.toml", "requirements.txt", "go.mod")
INSTALLED = (".venv", "node_modules")
COMMAND_SECONDS = 1800


@dataclass(frozen=True)
class ProjectCI:
    issue: ClosedIssue
    install: str
    checks: dict[str, str]
    upstream_tests: str = ""

    @classmethod
    def of(cls, issue: ClosedIssue) -> "ProjectCI":
        if not (file := issue.supplied_file(".toml")):
            sys.exit(f"The folder TENET_BENCH_ISSUES has no commands for {issue.name}. See --help.")
        return cls(issue, **tomllib.loads(file.read_text()))

    def failing_checks(self, commit: str) -> list[str]:
        return [name for name, line in self.checks.items() if not self._passes(name, line, commit)]

    def passes_upstream_tests(self, commit: str) -> bool | None:
        """None if the fix came without tests."""
        if not self.issue.tests:
            return None
        files = " ".join(self.issue.tests)
        command = f"git checkout -q {self.issue.fix} -- {files}\n{self.upstream_tests}"
        return self._passes("upstream", command, commit)

    def _passes(self, name: str, command: str, commit: str) -> bool:
        """The log's suffix keeps the outcome until the commands change or the log is deleted."""
        digest = hashlib.sha256(f"{self.install}\0{command}".encode()).hexdigest()
        log = self.issue.folder / "logs" / f"{commit[:8]}-{name}-{digest[:6]}"
        passed, failed = log.with_suffix(".passed"), log.with_suffix(".failed")
        if not (passed.exists() or failed.exists()):
            log.parent.mkdir(exist_ok=True)
            log.write_text("")
            succeeded = self._switch_to(commit, log) and self._shell(command, log)
            log.rename(passed if succeeded else failed)
        return passed.exists()

    def _switch_to(self, commit: str, log: Path) -> bool:
        """Installs again only if a manifest differs from the last install's."""
        clone = self.issue.upstream()
        run(["git", "checkout", "-qf", "--detach", commit], clone)
        run(["git", "clean", "-qfd", *(f"--exclude={name}" for name in INSTALLED)], clone)
        wanted = self.install + run(["git", "ls-tree", commit, *MANIFESTS], clone)
        if (stamp := clone / ".git/installed").exists() and stamp.read_text() == wanted:
            return True
        stamp.unlink(missing_ok=True)
        if installed := self._shell(self.install, log):
            stamp.write_text(wanted)
        return installed

    def _shell(self, command: str, log: Path) -> bool:
        clone = self.issue.upstream()
        path = f"{clone}/.venv/bin:{os.environ['PATH']}:{Path(sys.executable).parent}"
        with log.open("a") as output:
            status = subprocess.call(
                ["timeout", str(COMMAND_SECONDS), "bash", "-exc", command],
                cwd=clone,
                env=os.environ | {"PATH": path, "VIRTUAL_ENV": f"{clone}/.venv", "CI": "true"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        return status == 0
