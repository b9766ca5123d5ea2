"""Reading git's patches, and shortening one without losing a file or its counts of lines."""

import codecs
import re
from dataclasses import dataclass, field

FILE_START = re.compile(r"(?m)^(?=diff --git )")
HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
LEFT_OUT = re.compile(r"\\ Left out here: (\d+) added and (\d+) removed lines")
SIGNS = {"+": "added", "-": "removed", " ": "same"}
SHOWN_HEADERS = ("new file", "deleted file", "new mode")


@dataclass(frozen=True)
class DiffLine:
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class FileDiff:
    path: str
    added: int
    removed: int
    lines: list[DiffLine] = field(default_factory=list)


def files_of(patch: str) -> list[FileDiff]:
    return [_file(*part) for part in _parts(patch)]


def shorten(patch: str, most_characters: int, most_lines: int) -> str:
    """Every file keeps its header. Small files stay whole, and large ones share what is left."""
    parts = _parts(patch)
    bodies = sorted((body for _, body in parts), key=lambda body: sum(map(len, body)))
    for index, body in enumerate(bodies):
        sharers = len(bodies) - index
        count = _lines_that_fit(body[: most_lines // sharers], most_characters // sharers)
        most_characters -= sum(len(line) + 1 for line in body[:count])
        most_lines -= count
        if body[count:]:
            added, removed = _counts(body[count:])
            body[count:] = [f"\\ Left out here: {added} added and {removed} removed lines"]
    return "".join(f"{line}\n" for header, body in parts for line in (*header, *body))


def _lines_that_fit(lines: list[str], room: int) -> int:
    for count, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return count
    return len(lines)


def _parts(patch: str) -> list[tuple[list[str], list[str]]]:
    """Each file's lines before its first hunk, and the rest."""
    parts = []
    for part in FILE_START.split(patch)[1:]:
        lines = part.removesuffix("\n").split("\n")
        first = next((i for i, line in enumerate(lines) if line.startswith(("@@", "\\"))), None)
        parts.append((lines[:first], lines[first:] if first else []))
    return parts


def _counts(body: list[str]) -> tuple[int, int]:
    """The added and the removed lines, with those that were left out before."""
    earlier = LEFT_OUT.fullmatch(body[-1]) if body else None
    added, removed = map(int, earlier.groups()) if earlier else (0, 0)
    signs = [line[:1] for line in body]
    return added + signs.count("+"), removed + signs.count("-")


def _file(header: list[str], body: list[str]) -> FileDiff:
    file, old, new = FileDiff(_path(header), *_counts(body)), 0, 0
    file.lines += [DiffLine("hunk", note) for line in header if (note := _header_note(line))]
    for text in body:
        if kind := SIGNS.get(text[:1]):
            was, stays = kind != "added", kind != "removed"
            file.lines.append(
                DiffLine(kind, text[1:], old if was else None, new if stays else None)
            )
            old, new = old + was, new + stays
            continue
        if hunk := HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
        file.lines.append(DiffLine("hunk", text.removeprefix("\\ ")))
    return file


def _header_note(line: str) -> str:
    if line.startswith("rename from "):
        return f"renamed from {_unquoted(line.removeprefix('rename from '))}"
    if line.startswith("Binary files "):
        return "binary file"
    return line if line.startswith(SHOWN_HEADERS) else ""


def _path(header: list[str]) -> str:
    """Unless a file was renamed, the first line has its name twice, so the middle parts the two."""
    for line in header:
        if line.startswith("rename to "):
            return _unquoted(line.removeprefix("rename to "))
    names = header[0].removeprefix("diff --git ")
    return _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def _unquoted(name: str) -> str:
    """Git writes a name with unusual characters as a string of C."""
    if not (name.startswith('"') and name.endswith('"')):
        return name
    escaped = codecs.decode(name[1:-1].encode(), "unicode_escape", "replace")
    return escaped.encode("latin-1", "replace").decode(errors="replace")
