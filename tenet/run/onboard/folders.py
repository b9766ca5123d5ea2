"""Where in a repository its projects are."""

import posixpath
import re
from dataclasses import replace

from ...workspace.files import is_under, parents
from ...workspace.project import Project

MARKS = ("pyproject.toml", "setup.py", "requirements.txt", "package.json", "go.mod", "Cargo.toml")
ASIDE = re.compile(
    r"(^|/)(\.[^/]+|node_modules|_?vendor|third_party|tests?|e2e|(__)?fixtures(__)?|docs?|website"
    r"|examples?|samples?|demos?|bench(marks?)?|templates?)(/|$)"
)
CODE = re.compile(r"(?<!\.config)\.(py|[cm]?[jt]sx?|go|rs)$")


def project_folders(project: Project) -> list[str]:
    """The project around the working folder, or else the outermost ones below it."""
    marked = {posixpath.dirname(p) or "." for p in project.paths if posixpath.basename(p) in MARKS}
    here = project.workdir
    around = [f for f in (".", *parents(here), here) if f in marked and not ASIDE.search(f)]
    if around and around[-1] != ".":
        return around[-1:]
    inner = {f for f in marked - {"."} if not ASIDE.search(f)}
    outermost = sorted(f for f in inner if inner.isdisjoint(parents(f)))
    if around and _is_project(replace(project, workdir="."), outermost):
        return ["."]
    return [f for f in outermost if is_under(f, here)] or outermost or ["."]


def _is_project(root: Project, inner: list[str]) -> bool:
    """A manifest at the root may be there only for hooks and formatters."""
    workspace = (
        root.has("pnpm-workspace.yaml", "Cargo.toml")
        or "workspaces" in root.table("package.json")
        or "workspace" in root.table("pyproject.toml", "tool", "uv")
    )
    own = (p for p in root.paths if CODE.search(p) and not ASIDE.search(p))
    return workspace or any(not is_under(path, *inner) for path in own)
