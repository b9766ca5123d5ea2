"""LCOV, Cobertura and Go reports, as the lines and branches of each file."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from ...sandbox.script import Failure

GO_BLOCK = re.compile(r"(?m)^(.+):((\d+)\.\d+,(\d+)\.\d+) (\d+) (\d+)\r?$")


@dataclass
class FileHits:
    """One file's coverage. A branch is known by its line and a name unique on that line."""

    lines: dict[int, bool] = field(default_factory=dict)
    branches: dict[tuple[int, str], bool] = field(default_factory=dict)
    # Go counts statements. Where there are any, the lines only say where they are.
    statements: dict[tuple[int, str], bool] = field(default_factory=dict)

    def merge(self, other: FileHits) -> None:
        for kind, hits in vars(other).items():
            mine = getattr(self, kind)
            mine.update({place: hit or mine.get(place, False) for place, hit in hits.items()})

    @property
    def counted(self) -> dict[str, list[bool]]:
        """Whether each thing that counts was covered, by its kind."""
        if self.statements:
            return {"statements": list(self.statements.values())}
        return {"lines": list(self.lines.values()), "branches": list(self.branches.values())}

    @property
    def missed(self) -> int:
        return sum(hits.count(False) for hits in self.counted.values())


if TYPE_CHECKING:
    Rows = Iterator[tuple[tuple[str, ...], FileHits]]  # a file's possible names, and some hits


def read_report(
    content: bytes, folder: str, root: str, paths: Collection[str]
) -> dict[str, FileHits]:
    """The coverage of each file in `paths`, which are relative to `root`.

    The runner ran in `folder`.
    """
    text = content.decode("utf-8-sig", "replace").strip()
    found: dict[str, FileHits] = {}
    places: dict[tuple[str, ...], str | None] = {}
    parse = _cobertura if text.startswith("<") else _go if text.startswith("mode:") else _lcov
    try:
        for names, hits in parse(text):
            if names not in places:
                places[names] = _locate(names, folder, root, paths)
            if path := places[names]:
                found.setdefault(path, FileHits()).merge(hits)
    except (ValueError, LookupError, ElementTree.ParseError) as error:
        raise Failure(f"the report is neither LCOV nor Cobertura: {error}") from None
    return found


def _lcov(text: str) -> Rows:
    name = ""
    for row in text.splitlines():
        kind, _, rest = row.strip().partition(":")
        if kind == "SF":
            name = rest
        elif kind == "DA":
            line, count = rest.split(",")[:2]
            yield (name,), FileHits({int(line): float(count) > 0})
        elif kind == "BRDA":
            line, *branch, count = rest.split(",")
            taken = count != "-" and float(count) > 0
            yield (name,), FileHits(branches={(int(line), ",".join(branch)): taken})


def _go(text: str) -> Rows:
    for name, block, first, last, statements, count in GO_BLOCK.findall(text):
        if each := {(int(first), f"{block} {n}"): int(count) > 0 for n in range(int(statements))}:
            lines = dict.fromkeys(range(int(first), int(last) + 1), int(count) > 0)
            yield (name,), FileHits(lines, statements=each)


def _cobertura(text: str) -> Rows:
    report = ElementTree.fromstring(text)
    roots = [(source.text or "").strip() for source in report.iter("source")]
    for unit in report.iter("class"):
        name = unit.attrib["filename"]
        names = (*(posixpath.join(root, name) for root in roots), name)
        for row in unit.iterfind("lines/line"):
            line = int(row.attrib["number"])
            counts = re.search(r"\((\d+)/(\d{1,4})\)", row.get("condition-coverage", ""))
            taken, total = map(int, counts.groups()) if counts else (0, 0)
            branches = {(line, str(n)): n < taken for n in range(total)}
            yield names, FileHits({line: float(row.attrib["hits"]) > 0}, branches)


def _locate(names: tuple[str, ...], folder: str, root: str, paths: Collection[str]) -> str | None:
    """Match a file's names in a report to one of `paths`.

    A name may be absolute, or start at a Go module or a Java package.
    """
    clean = [posixpath.normpath(name.replace("\\", "/")) for name in names]
    direct = [posixpath.relpath(posixpath.join(root, folder, name), root) for name in clean]
    name = clean[-1]
    if exact := next((path for path in direct if path in paths), None):
        return exact
    if name.startswith(("/", "..")) or posixpath.exists(posixpath.join(root, folder, name)):
        return None  # a dependency, or a file that was built
    tails = (name.split("/", cut)[-1] for cut in range(1, name.count("/") + 1))
    longer = [path for path in paths if path.endswith(f"/{name}")]
    return longer[0] if len(longer) == 1 else next((t for t in tails if t in paths), None)
