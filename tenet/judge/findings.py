"""Reading what a linter, a format check or a type checker found, without knowing the tool.

A finding is a line that points at a file. Totals, hints and quoted source point at none. Two
findings are the same if they say the same of the same file, whatever numbers they hold.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..records import Record
from ..text import one_line, plain
from ..workspace.project import Project

LONGEST_LINE = 1000
MOST_SPACES = 3  # in a file's name
WORD = re.compile(r"[\w@+./-]*\w")
POSITION = re.compile(r"[:(]\d+|\"?,? line \d+")  # after a file's name
ROW = re.compile(r"\s*(?:[Ll]ine )?\d+:\d+\b")  # under a file's name, as ESLint prints them
QUOTED_SOURCE = re.compile(r"\s*>?\s*\d*\s*[|│]|\s*\d+ +[+-] |[+-](?![+-])")
NUMBER = re.compile(r"\b\d+")
LETTER = re.compile(r"[^\W\d_]")
CRASH = re.compile(r"(?m)^Traceback \(most recent|^ +at .*:\d+:\d+\)?$|^panic: |\bpanicked at\b")


class CheckerFinding(Record):
    path: str
    message: str  # without the path and without numbers
    text: str  # as it was printed
    has_line: bool = False


def new_findings(
    before: Sequence[CheckerFinding], after: Sequence[CheckerFinding]
) -> list[CheckerFinding]:
    """As many of each kind as `after` has more, those that the base printed alike coming last."""
    more = Counter((f.path, f.message) for f in after)
    more.subtract((f.path, f.message) for f in before)
    printed, new = {finding.text for finding in before}, []
    for finding in sorted(after, key=lambda finding: finding.text in printed):
        if more[kind := (finding.path, finding.message)] > 0:
            more[kind] -= 1
            new.append(finding)
    return new


def alike(
    findings: Sequence[CheckerFinding], examples: Sequence[CheckerFinding]
) -> list[CheckerFinding]:
    """Where lines have moved, any of several equal findings may be the new one."""
    kinds = {(each.path, each.message) for each in examples}
    return [finding for finding in findings if (finding.path, finding.message) in kinds]


@dataclass(frozen=True)
class FindingReader:
    project: Project
    root: str  # where the sandbox has the repository

    def read(self, output: str, script: str = "") -> list[CheckerFinding]:
        """Nothing for a crash, whose trace names files too. Lines of `script` are only echoes."""
        if CRASH.search(text := plain(output).replace(f"{self.root}/", "")):
            return []
        lines = (line[:LONGEST_LINE] for line in text.split("\n") if not QUOTED_SOURCE.match(line))
        echoes = {"", *(line.strip("@ \t") for line in script.split("\n"))}
        return list(self._findings([line for line in lines if line.strip("> $") not in echoes]))

    def _findings(self, lines: list[str]) -> Iterator[CheckerFinding]:
        heading = ""
        for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
            if ROW.match(line):
                yield _finding(heading, line, f"{heading}:{line.strip()}", has_line=True)
            elif place := self._place(line):
                path, start, end = place
                has_line, rest = bool(POSITION.match(line, end)), line[:start] + line[end:]
                if has_line and not LETTER.search(rest):  # as in `--> a.rs:3:1`, under its message
                    yield _finding(path, above, f"{above} {line}", has_line)
                elif ROW.match(below):
                    heading = path
                else:
                    yield _finding(path, rest, line, has_line)

    def _place(self, line: str) -> tuple[str, int, int] | None:
        """The first file that the line names, and where in the line its name is."""
        words = list(WORD.finditer(line))
        for index, word in enumerate(words):
            has_line = POSITION.match(line, word.end())
            if not (has_line or "." in word[0] or "/" in word[0]):
                continue
            for first in words[max(0, index - MOST_SPACES) : index + 1]:
                if path := self._tracked(line[first.start() : word.end()]):
                    return path, first.start(), word.end()
            if has_line and posixpath.splitext(word[0])[1][1:].isalpha():  # a generated file
                return word[0], word.start(), word.end()
        return None

    def _tracked(self, name: str) -> str | None:
        """A tool may print a path from the root, from the working folder or from one below."""
        name = posixpath.normpath(name)
        exact = (path for path in (self.project.path(name), name) if path in self.project.paths)
        same = self._by_name.get(posixpath.basename(name), ())
        return next(exact, None) or next((p for p in same if p.endswith(f"/{name}")), None)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in sorted(self.project.paths):
            index[posixpath.basename(path)].append(path)
        return index


def _finding(path: str, message: str, text: str, has_line: bool) -> CheckerFinding:
    message = " ".join(NUMBER.sub("#", message).split())
    return CheckerFinding(path=path, message=message, text=one_line(text, 400), has_line=has_line)
