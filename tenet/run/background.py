"""What a colleague would know before starting: the issue's context and the project's own rules."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..records import IssueContext
from ..text import Verbatim, clip, one_line, render
from ..workspace.files import is_under
from ..workspace.git.repository import LINK
from ..workspace.project import Project
from ..workspace.views import View
from ..workspace.workspace import Workspace
from .brief_files import FilePicker, file_text

INSTRUCTIONS = re.compile(r"(?i)(?:(.*?)/)??(?:\.claude/)?(?:agents|claude)\.md")
CONTRIBUTING = re.compile(r"(?i)(?:(?:\.github|docs)/)?contributing(?:\.(?:md|rst|txt|adoc))?")
IMPORT = re.compile(r"(?<![^\s(])@([\w./-]*\w)")
QUOTED_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`")
MOST_HOPS = 5  # of links, and of imports
ROOM, LONGEST, LONGEST_GUIDE = 32_000, 16_000, 6000  # characters
ROOM_ELSEWHERE = 6000  # for the instructions of folders that the task does not point at
VERSION_FILES = (
    *("pyproject.toml", "setup.cfg", "setup.py"),
    *("package.json", "tsconfig.json", "go.mod", "Cargo.toml"),
)
VERSION = re.compile(
    r"(?m)\b(?:requires-python|python_requires|^python|^rust-version|^edition) *= *"
    r"""(?:"[^"\n]+"|'[^'\n]+'|[<>=~].*)|"engines": *\{[^}]*\}|"target": *"(?i:es)\w+"|^go \d\S*"""
)


def background(picker: FilePicker, task: str, context: IssueContext) -> Verbatim:
    """A section for a brief. It depends only on the base and the task, so it can be cached."""
    workspace = picker.workspace
    view = workspace.view(workspace.base)
    guides = ProjectGuides(workspace, view)
    shown, others = guides.instructions(picker.named_paths(task), picker.writable(view))
    text = render(
        "prompts/background.md",
        context=context,
        guides=guides.contributing() | shown,
        others=others,
        versions=supported_versions(workspace.project(view)),
        formatters=workspace.agent.workspace.format or (),
    )
    return Verbatim(text)


def supported_versions(project: Project) -> list[str]:
    """The settings that say which versions of its language the project supports, as written."""
    names = filter(None, map(project.nearest, VERSION_FILES))
    return [
        f"{one_line(x)} in {name}" for name in names for x in VERSION.findall(project.text(name))
    ]


@dataclass(frozen=True)
class ProjectGuides:
    """Reads only the view's tracked files, so nothing outside the tree, and never the holdout."""

    workspace: Workspace
    view: View

    def instructions(
        self, named: Sequence[str], writable: Sequence[str]
    ) -> tuple[dict[str, str], list[str]]:
        """AGENTS.md and CLAUDE.md with their imports, and the paths of those that do not fit."""
        near = self._applying([self.workspace.agent.workspace.workdir, *named])
        elsewhere = [path for path in self._applying(writable) if path not in near]
        shown, left = dict[str, str](), list[str]()
        for paths, room in ((near, ROOM), (elsewhere, ROOM_ELSEWHERE)):
            for path in self._with_imports(paths):
                text = clip(self._text(path), LONGEST)
                if not text.strip() or text in shown.values():  # a link or a copy
                    continue
                if len(text) > room:
                    left.append(path)
                else:
                    shown[path], room = text, room - len(text)
        return shown, left

    def contributing(self) -> dict[str, str]:
        """The longest, since one often only points at another."""
        texts = {path: self._text(path) for path in self.view.files if CONTRIBUTING.fullmatch(path)}
        longest = sorted(texts, key=lambda path: -len(texts[path]))[:1]
        return {path: clip(texts[path], LONGEST_GUIDE) for path in longest if texts[path]}

    def _applying(self, paths: Sequence[str]) -> list[str]:
        """The instruction files of the folders that hold these paths, the outermost first."""
        found = (INSTRUCTIONS.fullmatch(p) for p in self.view.files if p[-3:].lower() == ".md")
        applying = (
            each[0]
            for each in found
            if each and (not each[1] or any(is_under(path, each[1]) for path in paths))
        )
        return sorted(applying, key=lambda path: (path.count("/"), path))

    def _with_imports(self, paths: Sequence[str]) -> Iterator[str]:
        seen = set(paths)
        for _ in range(MOST_HOPS + 1):
            yield from paths
            imported = dict.fromkeys(each for path in paths for each in self._imports(path))
            seen.update(paths := [path for path in imported if path not in seen])

    def _imports(self, path: str) -> list[str]:
        folder = posixpath.dirname(self._real(path))
        names = IMPORT.findall(QUOTED_CODE.sub("", self._text(path)))
        return [posixpath.normpath(posixpath.join(folder, name)) for name in names]

    def _text(self, path: str) -> str:
        entry = self.view.files.get(real := self._real(path))
        text = file_text(self.workspace, self.view, real) if entry and entry.is_file else ""
        return "" if "\0" in text else text

    def _real(self, path: str, hops: int = MOST_HOPS) -> str:
        """The path with its links followed. One that leaves the tree then names no tracked file."""
        parts = path.split("/")
        for count in range(1, len(parts) + 1):
            entry = self.view.files.get("/".join(parts[:count]))
            if hops and entry and entry.mode == LINK:
                target = file_text(self.workspace, self.view, entry.path)
                joined = posixpath.join(posixpath.dirname(entry.path), target, *parts[count:])
                return self._real(posixpath.normpath(joined), hops - 1)
        return path
