"""Where in a repository its projects are."""

import posixpath
import re
from dataclasses import replace

from ...languages import LANGUAGES, SUFFIXES
from ...workspace.files import is_under, parents
from ...workspace.project import Project

MARKS = {name for language in LANGUAGES for name in language.project_files}
ASIDE = re.compile(
    r"(^|/)(\.[^/]+|node_modules|_?vendor|third_party|tests?|e2e|(__)?fixtures(__)?|docs?|website"
    r"|examples?|samples?|demos?|bench(marks?)?|templates?)(/|$)"
)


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
    if any(language.is_workspace_root(root) for language in LANGUAGES):
        return True
    code = (path for path in root.paths if path.endswith(SUFFIXES) and ".config." not in path)
    return any(not ASIDE.search(path) and not is_under(path, *inner) for path in code)
