"""The files that a first turn would otherwise be spent on. Every other file only costs money."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...judge.evalfiles import CODE
from ...judge.guards import TEST_FILE
from ...workspace.files import parents
from ...workspace.git.trees import View
from ...workspace.workspace import Workspace
from .folding import folded

ROOM = 24_000  # characters
MOST_NAMED, FEW_FILES, AMBIGUOUS = 6, 20, 3
AROUND, MOST_PLACES, START = 2, 50, 1500
# A path, then its lines as in `a.py:3`, `a.ts(3,1)`, `"a.py", line 3` or `a.py: lines 3, 7-9`.
MENTION = re.compile(
    r"(?<![\w@./-])([\w@./-]*\w\.\w+)"
    r"(?:[:(](\d{1,7})|(?:\",|(?: \([^()\n]{0,40}\))?:) lines? ([\d, -]+))?"
)


@dataclass(frozen=True)
class FilePicker:
    workspace: Workspace
    may_write: Callable[[str], bool]

    def writable(self, view: View) -> list[str]:
        """Only what a tree adds to the base is matched against the scope again."""
        added = filter(self.may_write, view.added_to(self._base))
        gone = set(self._base.added_to(view))
        return [*sorted(added), *(p for p in self._writable if p not in gone)]

    def shown(self, view: View, clues: str, first: Sequence[str] = ()) -> dict[str, str]:
        """Text by its heading: `first`, then what the clues name, or else all of a small scope."""
        named = self._named(view, clues)
        wanted, examples = list(named)[:MOST_NAMED], []
        if wanted and not self.may_write(wanted[0]):  # then the work is to test it
            examples = self.tests_of(wanted[0])
        shown, room = {}, ROOM
        paths = [*first, *wanted[:1], *examples, *wanted, *self._small_scope(view)]
        for path in dict.fromkeys(paths):
            text = file_text(self.workspace, view, path)
            forms = self._forms(path, text, named.get(path, []), path in examples[:1])
            heading, part = next((form for form in forms if len(form[1]) <= room), ("", ""))
            if part and "\0" not in part:
                shown[heading], room = part, room - len(part)
        return shown

    def _forms(
        self, path: str, text: str, lines: list[int], example: bool
    ) -> Iterator[tuple[str, str]]:
        """Headings and texts for a file, the most useful first."""
        if self.workspace.agent.builds or len(text) <= START:  # a builder needs all of it
            yield path, text
        if not example:
            short = folded(text, lines)
            yield path if short == text else f"{path} (folded at ⋮)", short
        if lines and self.may_write(path):
            yield f"{path} (parts, numbered)", _around(text, lines[:MOST_PLACES])
        elif not lines:
            yield f"{path} (its start)", text[: text.rfind("\n", 0, START) + 1]

    def tests_of(self, path: str) -> list[str]:
        """Its own tests and their fixtures, which show how this project writes one."""
        stem, suffix = posixpath.splitext(posixpath.basename(path))
        names = (
            f"test_{stem}.py",
            f"{stem}_test{suffix}",
            f"{stem}.test{suffix}",
            f"{stem}.spec{suffix}",
        )
        own = [found for name in names for found in self._by_name.get(name, ())][:1]
        fixtures = [f"{folder}/conftest.py" for test in own for folder in reversed(parents(test))]
        return [*own, *(found for found in fixtures if found in self._base.files)]

    def named_tests(self, clues: str) -> list[str]:
        named = (path for path in self._named(self._base, clues) if not TEST_FILE.search(path))
        return [test for path in named for test in self.tests_of(path)[:1]]

    def _named(self, view: View, clues: str) -> dict[str, list[int]]:
        """Paths in the order of their first mention, with the lines that are mentioned."""
        found: dict[str, list[int]] = {}
        for word, line, lines in dict.fromkeys(MENTION.findall(clues)):
            for path in self._meant(view, word.removeprefix(f"{self.workspace.sandbox.work}/")):
                found.setdefault(path, []).extend(map(int, re.findall(r"\d{1,7}", line + lines)))
        return {path: lines for path, lines in found.items() if view.files[path].is_file}

    def _meant(self, view: View, word: str) -> Iterator[str]:
        """By its path, by the end of its path, or as a Python module."""
        here = posixpath.normpath(f"{self.workspace.agent.workspace.workdir}/{word}")
        if exact := [path for path in (here, word) if path in view.files]:
            yield exact[0]
            return
        module = word.replace(".", "/")
        for ending in (word, f"{module}.py", f"{module}/__init__.py"):
            same = self._by_name.get(posixpath.basename(ending), ())
            if len(fits := [p for p in same if f"/{p}".endswith(f"/{ending}")]) < AMBIGUOUS:
                yield from (path for path in fits if path in view.files)

    def _small_scope(self, view: View) -> list[str]:
        if len(self._writable) > 3 * FEW_FILES:
            return []
        paths = self.writable(view)
        paths = [path for path in paths if CODE.search(path)] or paths
        sizes = self.workspace.mirror.sizes([view.files[path] for path in paths])
        return paths if len(paths) <= FEW_FILES and sum(sizes) <= ROOM else []

    @cached_property
    def _base(self) -> View:
        return self.workspace.view(self.workspace.base)

    @cached_property
    def _writable(self) -> list[str]:
        files = self._base.files
        return sorted(path for path in filter(self.may_write, files) if files[path].is_file)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self._base.files:
            index[path.rpartition("/")[2]].append(path)
        return index


def _around(text: str, places: list[int]) -> str:
    near = {number for at in places for number in range(at - AROUND, at + AROUND + 1)}
    return "".join(f"{n}\t{line}\n" for n, line in enumerate(text.split("\n"), 1) if n in near)


def file_text(workspace: Workspace, view: View, path: str) -> str:
    content = workspace.mirror.read(view.files[path]) if path in view.files else b""
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
