"""The projects of replay.toml, and the commits of theirs that change both source and tests."""

import os
import re
import subprocess
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.support.repo import IDENTITY

BENCH = Path(__file__).parent.parent
WORK = BENCH / ".work/replay"
TEST = re.compile(r"(^|/)(tests?/|tests?\.\w+$|test_[^/]*$)|\.(test|spec)\.\w+$")
CODE = re.compile(r"(?<!\.d)\.(py|[cm]?js|ts)$")
# Tenet may never edit workflows, so the patches leave them out.
WITHOUT_WORKFLOWS = ("--", ".", ":!.github")
DIFF = ("diff", "--no-renames", "--no-color", "--no-ext-diff")


@dataclass(frozen=True)
class Project:
    name: str
    repo: str
    tip: str
    count: int
    source: list[str]
    test: str


@dataclass(frozen=True)
class Clone:
    path: Path

    @classmethod
    def of(cls, project: Project, path: Path, mirrors: Path | None) -> "Clone":
        """With no remote, so that nothing run in it asks the network about branches."""
        if not (path / ".git").exists():
            local = mirrors and mirrors.resolve() / project.repo.replace("/", "+") / "repo"
            source = str(local or f"https://github.com/{project.repo}")
            path.mkdir(parents=True, exist_ok=True)
            cls(path).git("clone", "-qn", "--no-tags", source, ".")
            cls(path).git("remote", "remove", "origin")
        return cls(path)

    def git(self, *args: str) -> bytes:
        env = os.environ | IDENTITY
        return subprocess.check_output(["git", *args], cwd=self.path, env=env)

    def text(self, *args: str) -> str:
        return self.git(*args).decode(errors="replace").strip()

    def check_out(self, commit: str) -> None:
        self.git("checkout", "-qfB", "main", commit)

    def patch(self, commit: str) -> bytes:
        """From the commit's parent to the files as they now are."""
        return self.git(*DIFF, "--binary", f"{commit}^", *WITHOUT_WORKFLOWS)

    def changed(self, commit: str, *options: str) -> list[str]:
        span = (f"{commit}^", commit, *WITHOUT_WORKFLOWS)
        return self.text(*DIFF, "--name-only", "-z", *options, *span).split("\0")[:-1]

    def changed_source(self, project: Project, commit: str) -> list[str]:
        paths = filter(CODE.search, self.changed(commit, "--diff-filter=AM"))
        return [p for p in paths if p.startswith(tuple(project.source)) and not TEST.search(p)]

    def changed_lines(self, commit: str, path: str) -> set[int]:
        """Line numbers after the commit. A deletion counts as the line above it."""
        diff = self.text(*DIFF, "-U0", f"{commit}^", commit, "--", path)
        hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", diff)
        return {int(start) + n for start, size in hunks for n in range(int(size or 1) or 1)}

    def candidates(self, project: Project) -> Iterator[str]:
        """Newest first."""
        for commit in self.text("rev-list", "--no-merges", "--min-parents=1", project.tip).split():
            if any(map(TEST.search, self.changed(commit))) and self.changed_source(project, commit):
                yield commit


def load_projects() -> dict[str, Project]:
    tables = tomllib.loads((BENCH / "replay.toml").read_text())
    return {name: Project(name, **table) for name, table in tables.items()}
