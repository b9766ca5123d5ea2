"""Whether a project wants a changelog entry with each change, and where."""

import posixpath
import re
from dataclasses import dataclass, field
from typing import Literal

from ..workspace.git.mirror import Mirror
from ..workspace.project import Project
from .sources import Sources, forbids, is_habit

FILE = re.compile(r"(?i)^(docs?/)?(change(s|log)|history|news|release[-_]notes)(\.(md|rst|txt))?$")
UNRELEASED = re.compile(r"(?im)^.{0,30}\b(unreleased|development version|in development)\b.{0,20}$")
ENTRY = re.compile(
    r"(?i)\b(add|updat|includ|edit|modif|writ|document|entr)\w*\b.{0,60}"
    r"(change ?log|(?-i:CHANGES|HISTORY|NEWS)|release notes?)|change ?log.{0,20}(entry|updated)"
)
RELEASING = re.compile(r"(?i)\b(bump|tag|publish|releasing|version number|release date)")
NOT_CODE = re.compile(r"(?i)^(\.|docs?/|tests?/)|\.(md|rst|txt|lock|toml|json|ya?ml|cfg|ini)$")
TOWNCRIER_TYPES = ("feature", "bugfix", "doc", "removal", "misc")
NOTICED_BY_USERS = ("feat", "fix", "perf")  # the types of change that get an entry
SHOWN = 1200  # characters


@dataclass(frozen=True)
class Changelog:
    tool: Literal["changesets", "towncrier", "scriv", "reno", "file"]
    path: str  # a folder of fragments, or the one file
    ending: str = ""  # of a fragment's name
    types: tuple[str, ...] = ()  # of towncrier's fragments
    section: str = ""  # the file's heading for what is not released
    start: str = field(default="", compare=False)  # of the file, to show the form of its entries

    @property
    def example(self) -> str:
        """A path that an entry could be written to."""
        return self.path if self.tool == "file" else f"{self.path}/entry{self.ending}"

    @property
    def pattern(self) -> str:
        """The glob that entries match. A folder of fragments also has the tool's settings."""
        if self.tool == "file":
            return self.path
        endings = ",".join(dict.fromkeys([self.ending[1:], "md", "rst", *self.types]))
        return f"{self.path}/**/*.{{{endings}}}"


def required_changelog(mirror: Mirror, commit: str) -> Changelog | None:
    sources = Sources(mirror, commit)
    project = sources.project
    if project.has(".changeset/config.json"):
        return Changelog("changesets", ".changeset", ".md")
    if any(path.startswith("releasenotes/notes/") for path in project.paths):
        return Changelog("reno", "releasenotes/notes", ".yaml")
    return _towncrier(project) or _scriv(project) or _single_file(sources)


def _towncrier(project: Project) -> Changelog | None:
    tables = (project.table(f, "tool", "towncrier") for f in ("towncrier.toml", "pyproject.toml"))
    if not (table := next(filter(None, tables), None)):
        return None
    package = [str(table.get(key, "")) for key in ("package_dir", "package")]
    folder = table.get("directory") or posixpath.join(*package, "newsfragments")
    listed = table.get("type") if isinstance(table.get("type"), list) else []
    types = [str(t.get("directory") or t.get("name")).lower() for t in listed or [] if _is_table(t)]
    types += list(table["fragment"]) if _is_table(table.get("fragment")) else []
    ending = ".md" if str(table.get("filename")).endswith(".md") else ".rst"
    return Changelog("towncrier", project.path(str(folder)), ending, (*types,) or TOWNCRIER_TYPES)


def _scriv(project: Project) -> Changelog | None:
    table = project.table("pyproject.toml", "tool", "scriv")
    ini = "\n".join(map(project.text, ("setup.cfg", "tox.ini", "changelog.d/scriv.ini")))
    if not (table or re.search(r"\[(tool\.)?scriv\]", ini)):
        return None
    settings = dict(re.findall(r"(?m)^(fragment_directory|format) *= *(\S+)", ini)) | table
    folder = project.path(str(settings.get("fragment_directory", "changelog.d")))
    return Changelog("scriv", folder, ".md" if settings.get("format") == "md" else ".rst")


def _single_file(sources: Sources) -> Changelog | None:
    if not (found := sources.project.matching(FILE)):
        return None
    path = min(found, key=lambda path: "/" in path)
    said = [s for s in sources.guide_sentences if ENTRY.search(s)]
    if any(forbids(sentence, ENTRY) for sentence in said):
        return None
    text = sources.project.text(path)
    section = UNRELEASED.search(text[:3000])
    asked = any(not RELEASING.search(sentence) for sentence in said)
    if asked or (section and _changes_with_the_code(sources, path)):
        start = text[:SHOWN].rpartition("\n")[0]
        return Changelog("file", path, section=section[0].strip() if section else "", start=start)
    return None


def _changes_with_the_code(sources: Sources, path: str) -> bool:
    merged = sources.history("--first-parent", "-m", "--name-only", "--no-renames")
    of_code = [change for change in merged if not all(map(NOT_CODE.search, change.paths))]
    return is_habit([path in change.paths for change in of_code])


def _is_table(value: object) -> bool:
    return isinstance(value, dict)
