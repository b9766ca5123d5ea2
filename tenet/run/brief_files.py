"""Choosing and shortening the files in a brief, so that the coder need not spend turns reading."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from ..judge.file_kinds import CODE, NAMED_AS_TEST, is_test_code
from ..workspace.files import parents
from ..workspace.views import View
from ..workspace.workspace import Workspace
from .definitions import places_of
from .folding import folded
from .related_files import best_passages, is_manual, is_tooling, related_files

ROOM = 24_000  # characters
RESERVED = 3000  # for each named file that is still to come, so that one cannot fill the room
MOST_NAMED, FEW_FILES, AMBIGUOUS = 6, 20, 3
AROUND, MOST_LINES = 3, 60  # shown of a file that is too long even when folded
START = 1500  # characters of an example, or of a file that has no other form


# As in `a.py:3`, `a.ts(3,1)`, `"a.py", line 3` or `a.py (+2): lines 3, 7-9; a branch at 12`.
MENTION = re.compile(
    r"(?<![\w@./-])([\w@./-]*\w\.\w+)"
    r"(?:[:(](\d{1,7})"
    r'|(?:",|(?: \([^()\n]{0,40}\))?:)((?:;? (?:lines?|a branch at) [\d, -]*\d)+))?'
)
FILE_LINK = re.compile(r"https://\S+?/blob/[^/\s]+/([\w@./-]*\w)(?:#L(\d{1,7}))?")
SPAN = re.compile(r"(\d{1,7})(?:-(\d{1,7}))?")

FIRST_DEFINITION = re.compile(r"(?m)^(?:@|(?:async )?(?:def|class|func|describe|test|it)\b)")


@dataclass(frozen=True)
class FilePicker:
    workspace: Workspace
    may_write: Callable[[str], bool]
    most_named: int = MOST_NAMED

    def writable(self, view: View) -> list[str]:
        """The files that the coder may change. The base's list is cached, as matching is slow."""
        added = filter(self.may_write, view.added_to(self._base))
        gone = set(self._base.added_to(view))
        return [*sorted(added), *(p for p in self._writable if p not in gone)]

    def shown(self, view: View, clues: str, first: Sequence[str], unfolded: bool) -> dict[str, str]:
        """Texts by heading: `first`, then the files that `clues` names, then a small scope's."""
        named = self._named(view, clues)
        wanted, examples = list(named)[: self.most_named], []
        to_test = list[str]()
        if wanted and not self.may_write(wanted[0]):  # then the work is to test it
            to_test = [path for path in wanted if not self.may_write(path)]
            examples = self.tests_of(wanted[0]) or self._any_test
        paths = dict.fromkeys([*first, *wanted[:1], *examples, *wanted, *self._small_scope(view)])
        texts = {path: file_text(self.workspace, view, path) for path in paths}
        crowded = sum(map(len, texts.values())) > ROOM
        shown, room = {}, ROOM
        reserved = {path: min(len(texts[path]), RESERVED) for path in wanted}
        for path, text in texts.items():
            reserved.pop(path, None)
            share = room if path in first else room - sum(reserved.values())
            lines = line_numbers(named.get(path, []), text)
            marked = path in to_test  # nobody copies from it to edit
            forms = _forms(path, text, lines, crowded, marked)
            if len(text) > RESERVED and named.get(path) and is_manual(path):
                next(forms)  # A manual does not fold, and its matching passages are enough.
            elif (unfolded or len(text) <= START) and not (marked and lines):
                forms = chain([(path, text)], forms)
            elif path in examples[:1]:
                forms = iter([_start(path, text)])
            heading, part = next((form for form in forms if len(form[1]) <= share), ("", ""))
            if part and "\0" not in part:
                shown[heading], room = part, room - len(part)
        return shown | self._imports_of_tests(view, to_test, texts)

    def _imports_of_tests(
        self, view: View, paths: list[str], shown: Container[str]
    ) -> dict[str, str]:
        """What the coder needs to add to the test file of each source file."""
        own = (test for path in paths for test in self.tests_of(path)[:1])
        tests = (test for test in own if self.may_write(test) and test not in shown)
        starts = {test: _start(test, file_text(self.workspace, view, test))[1] for test in tests}
        imports = {test: FIRST_DEFINITION.split(text)[0].rstrip() for test, text in starts.items()}
        return {f"{test} (its imports)": text for test, text in imports.items() if text}

    def tests_of(self, path: str) -> list[str]:
        """A source file's tests and their fixtures, as an example of the project's style."""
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

    def with_definitions(self, view: View, task: str) -> str:
        """The task as clues: followed by the places that define the names in it, and test them."""
        places = places_of(self.workspace.mirror, view.tree, task)
        return "\n".join([task, *(f"{path}:{n}" for path in places for n in places[path])])

    def related(self, view: View, issue: str) -> str:
        """Clues to the files that an issue links to, and to those that match its words."""
        clues = [f"{path}:{line or 1}" for path, line in FILE_LINK.findall(issue)]
        found = related_files(self.workspace.mirror, view.tree, self.writable(view), issue)
        for path, words in found.items():
            passages = best_passages(file_text(self.workspace, view, path), words)
            clues += [path, *(f"{path}: lines {each[0]}-{each[-1]}" for each in passages)]
        return "\n".join(clues)

    def named_paths(self, task: str) -> list[str]:
        return list(self._named(self._base, self.with_definitions(self._base, task)))

    def named_tests(self, clues: str) -> list[str]:
        """The tests of the first file that is named, and then the test files that are named."""
        named = list(self._named(self._base, clues))
        own = self.tests_of(named[0])[:1] if named else []
        return [*own, *filter(is_test_code, named)]

    def _named(self, view: View, clues: str) -> dict[str, list[range]]:
        """Paths in the order of their first mention, with the lines that are mentioned."""
        found: dict[str, list[range]] = {}
        for word, spans in mentions(clues):
            for path in self._meant(view, word.removeprefix(f"{self.workspace.sandbox.work}/")):
                found.setdefault(path, []).extend(spans)
        return {path: spans for path, spans in found.items() if view.files[path].is_file}

    def _meant(self, view: View, word: str) -> Iterator[str]:
        """The files that a word may mean: a path, the end of a path, or a Python module."""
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
        paths = [path for path in paths if not is_tooling(path)] or paths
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
    def _any_test(self) -> list[str]:
        return [path for path in self._writable if NAMED_AS_TEST.search(path)][:1]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self._base.files:
            index[path.rpartition("/")[2]].append(path)
        return index


def _forms(
    path: str, text: str, lines: list[int], crowded: bool, marked: bool
) -> Iterator[tuple[str, str]]:
    """Ways to show a file, as a heading and a text, from the fullest to the shortest."""
    marks = {*lines} if marked else set[int]()
    short = folded(text, lines if lines or crowded else None, marks)
    notes = ["folded at ⋮"] * ("⋮" in short and short != text) + ["line numbers at ←"] * bool(marks)
    yield f"{path} ({', '.join(notes)})" if notes else path, short
    if lines:
        near = {n for at in lines[:MOST_LINES] for n in range(at - AROUND, at + AROUND + 1)}
        rows = (f"{n}\t{line}\n" for n, line in enumerate(text.split("\n"), 1) if n in near)
        yield f"{path} (parts, numbered)", "".join(rows)
    yield _start(path, text)


def _start(path: str, text: str) -> tuple[str, str]:
    return f"{path} (its start)", text[: text.rfind("\n", 0, START) + 1]


def start_and_end(path: str, text: str) -> tuple[str, str]:
    """A heading and a text. A test file's start has its imports, and new tests follow its end."""
    if len(text) <= 3 * START:
        return path, text
    end = text[-START:].partition("\n")[2]
    return f"{path} (its start and its end)", f"{_start(path, text)[1]}⋮\n{end}"


def by_folder(paths: Sequence[str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for folder, name in map(posixpath.split, paths):
        names[folder].append(name)
    return names


def file_text(workspace: Workspace, view: View, path: str) -> str:
    content = workspace.mirror.read(view.files[path]) if path in view.files else b""
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def mentions(text: str) -> Iterator[tuple[str, list[range]]]:
    """Each word that may name a file or a module, with the lines that follow it."""
    for word, line, lines in dict.fromkeys(MENTION.findall(text)):
        spans = SPAN.findall(line + lines)
        yield word, [range(int(first), int(last or first) + 1) for first, last in spans]


def line_numbers(spans: list[range], text: str) -> list[int]:
    """The sorted line numbers in the spans, up to the text's last line."""
    numbers, end = list[int](), text.count("\n") + 2
    for span in sorted(spans, key=lambda span: span.start):
        numbers += range(max(span.start, numbers[-1] + 1 if numbers else 1), min(span.stop, end))
    return numbers
