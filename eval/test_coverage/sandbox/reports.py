"""LCOV and Cobertura reports, as the lines and branches of each file."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from ...sandbox.script import Failure


@dataclass
class FileHits:
    """One file's coverage. A branch is known by its line and a name unique on that line."""

    lines: dict[int, bool] = field(default_factory=dict)
    branches: dict[tuple[int, str], bool] = field(default_factory=dict)

    def add(self, line: int, hit: bool, branch: str = "") -> None:
        if branch:
            self.branches[line, branch] = hit or self.branches.get((line, branch), False)
        else:
            self.lines[line] = hit or self.lines.get(line, False)

    def merge(self, other: FileHits) -> None:
        for line, hit in other.lines.items():
            self.add(line, hit)
        for (line, branch), hit in other.branches.items():
            self.add(line, hit, branch)

    @property
    def missed(self) -> int:
        return [*self.lines.values(), *self.branches.values()].count(False)


def read_report(
    content: bytes, folder: str, root: str, paths: Collection[str]
) -> dict[str, FileHits]:
    """The coverage of each file in `paths`, which are relative to `root`.

    The runner ran in `folder`.
    """
    text = content.decode("utf-8-sig", "replace").strip()
    found: dict[str, FileHits] = {}
    places: dict[tuple[str, ...], str | None] = {}
    try:
        for names, line, hit, branch in (_cobertura if text.startswith("<") else _lcov)(text):
            if names not in places:
                places[names] = _locate(names, folder, root, paths)
            if path := places[names]:
                found.setdefault(path, FileHits()).add(line, hit, branch)
    except (ValueError, LookupError, ElementTree.ParseError) as error:
        raise Failure(f"the report is neither LCOV nor Cobertura: {error}") from None
    return found


def _lcov(text: str) -> Iterator[tuple[tuple[str, ...], int, bool, str]]:
    name = ""
    for row in text.splitlines():
        kind, _, rest = row.strip().partition(":")
        if kind == "SF":
            name = rest
        elif kind == "DA":
            line, count = rest.split(",")[:2]
            yield (name,), int(line), float(count) > 0, ""
        elif kind == "BRDA":
            line, *branch, count = rest.split(",")
            yield (name,), int(line), count != "-" and float(count) > 0, ",".join(branch)


def _cobertura(text: str) -> Iterator[tuple[tuple[str, ...], int, bool, str]]:
    report = ElementTree.fromstring(text)
    roots = [(source.text or "").strip() for source in report.iter("source")]
    for unit in report.iter("class"):
        name = unit.attrib["filename"]
        names = (*(posixpath.join(root, name) for root in roots), name)
        for row in unit.iterfind("lines/line"):
            line = int(row.attrib["number"])
            yield names, line, float(row.attrib["hits"]) > 0, ""
            counts = re.search(r"\((\d+)/(\d{1,4})\)", row.get("condition-coverage", ""))
            taken, total = map(int, counts.groups()) if counts else (0, 0)
            yield from ((names, line, n < taken, str(n)) for n in range(total))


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
