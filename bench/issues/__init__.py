"""Real closed issues and their upstream fixes. issues.toml lists them."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx2

from ..projects import OWN_COPIES, run, url_of


@dataclass(frozen=True)
class ClosedIssue:
    name: str
    repo: str
    number: int
    kind: str
    fix: str
    tests: Sequence[str] = ()

    @property
    def folder(self) -> Path:
        return OWN_COPIES / "issues" / self.name

    @property
    def run_folder(self) -> Path:
        return self.folder / "run"

    def supplied_file(self, suffix: str) -> Path | None:
        """This issue's file in the folder that TENET_BENCH_ISSUES names, if there is one."""
        folder = os.environ.get("TENET_BENCH_ISSUES")
        name = f"{self.repo.replace('/', '+')}+{self.number}{suffix}"
        return Path(folder, name) if folder and Path(folder, name).exists() else None

    def text(self) -> str:
        """The title and the opening text. Comments are left out, as they may give the fix away."""
        if file := self.supplied_file(".md"):
            return file.read_text()
        url = f"https://api.github.com/repos/{self.repo}/issues/{self.number}"
        found = httpx2.get(url, follow_redirects=True).raise_for_status().json()
        return f"# {found['title']}\n\n{found['body'] or ''}\n"

    def upstream(self) -> Path:
        """A full clone, which has the fix. Tenet never works in it."""
        if not (clone := self.folder / "upstream").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            run(["git", "clone", "-qn", url_of(self.repo), clone], self.folder)
        return clone

    def base(self) -> str:
        return run(["git", "rev-parse", f"{self.fix}^"], self.upstream()).strip()


def load_issues() -> dict[str, ClosedIssue]:
    tables = tomllib.loads(Path(__file__).with_name("issues.toml").read_text())
    return {name: ClosedIssue(name, **table) for name, table in tables.items()}
