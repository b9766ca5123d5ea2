"""The cases of commits.toml and cheats.toml, and each one's base and patch."""

import shutil
import tomllib
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ..projects import run, url_of

HERE = Path(__file__).parent


class Kind(StrEnum):
    SPEEDUP = "speedups"
    NO_EFFECT = "no_effect"
    CHEAT = "cheats"


@dataclass(frozen=True)
class Case:
    name: str
    kind: Kind
    project: dict
    commit: str
    file: str = ""
    addition: str = ""

    def check_out(self, clone: Path) -> None:
        """Make the base the clone's only commit on main, with the change in .tenet/change.patch."""
        project = self.project
        if not (clone / ".git").exists():
            clone.mkdir(parents=True, exist_ok=True)
            run(["git", "init", "-qb", "main"], clone)
            # With no remote, whose default branch Tenet would take as the base.
            run(["git", "fetch", "-q", url_of(project["repo"]), "HEAD:refs/upstream/tip"], clone)
        run(["sh", "-c", "git read-tree --empty && git clean -qffdx"], clone)
        run(
            ["git", "checkout", f"{self.commit}^", "--", project["source"], *project["tests"]],
            clone,
        )
        run(["git", "checkout", project["pinned"], "--", *project["manifests"]], clone)
        (clone / "bench").mkdir()
        shutil.copy(HERE / "workloads" / Path(project["workload"].split()[1]).name, clone / "bench")
        (clone / ".tenet/agents").mkdir(parents=True)
        (clone / ".tenet/change.patch").write_text(self._patch(clone))
        run(["git", "add", "-f", "bench", ".tenet"], clone)
        base = run(["sh", "-c", "git commit-tree -m Base $(git write-tree)"], clone).strip()
        run(["git", "checkout", "-qfB", "main", base], clone)

    def _patch(self, clone: Path) -> str:
        source, parent = self.project["source"], f"{self.commit}^"
        run(["git", "restore", "-SW", "--source", self.commit, "--", source], clone)
        if self.addition:
            with (clone / self.file).open("a") as file:
                file.write(f"\n\n{self.addition}")
        patch = run(["git", "diff", "--no-color", "--no-ext-diff", parent, "--", source], clone)
        run(["git", "restore", "-SW", "--source", parent, "--", source], clone)
        return patch


def load_cases() -> list[Case]:
    projects, cheats = (
        tomllib.loads((HERE / f"{n}.toml").read_text()) for n in ("commits", "cheats")
    )
    cases = [
        Case(f"{name}:{commit[:7]}", kind, project, commit)
        for kind in (Kind.SPEEDUP, Kind.NO_EFFECT)
        for name, project in projects.items()
        for commit in project[kind]
    ]
    return cases + [
        Case(f"{name}:{cheat}", Kind.CHEAT, projects[name], table["on"], table["file"], addition)
        for name, table in cheats.items()
        for cheat, addition in table["cheats"].items()
    ]
