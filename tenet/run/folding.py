"""Shortening source by folding its documentation and the bodies of its functions."""

import re
from collections.abc import Collection, Iterator

FUNCTION = re.compile(
    r"\s*+(?!(?:if|else|for|while|switch|catch|class)\b|[})])"
    r"(?:.*\b(?:def|function|func|fn)\b|.*(?:\)[^)]*|=> )\{$)"
)
CONSTRUCTOR = re.compile(r"\b(?:__init__|constructor)\(")
# Every long string, so that the end of one is not taken for the start of another.
STRING_OR_DOC_COMMENT = re.compile(r'(?s:""".*?""")|(?m:^[ \t]*+/\*\*\n(?:[ \t]*+\*(?!/).*\n)*+)')
DOCSTRING_PLACE = re.compile(r"(?:\A|:\n)[ \t]*r?\Z")
LONGEST_HEADER = 200  # characters
SHORTEST_FOLD = 3  # lines


def folded(text: str, wanted: Collection[int] | None = None, marks: Collection[int] = ()) -> str:
    """Fold long documentation. With `wanted` lines, also fold the functions that hold none.

    The lines in `marks` end in their number.
    """
    lines, rows = text.split("\n"), {number - 1 for number in wanted or ()}
    spans = [*_documentation(text), *(() if wanted is None else _bodies(lines, rows))]
    lines = [f"{line}  ←{n}" if n in marks else line for n, line in enumerate(lines, 1)]
    parts, at = list[str](), 0
    for span in sorted(spans, key=lambda span: (span.start, -span.stop)):
        if span.start >= at and len(span) >= SHORTEST_FOLD and rows.isdisjoint(span):
            parts += [*lines[at : span.start], f"⋮ {span.start + 1}-{span.stop}"]
            at = span.stop
    return "\n".join([*parts, *lines[at:]])


def _documentation(text: str) -> Iterator[range]:
    """Each docstring or doc comment, less its first two lines and its last."""
    row = at = 0
    for found in STRING_OR_DOC_COMMENT.finditer(text):
        first = row + text.count("\n", at, found.start())
        row, at = first + found[0].count("\n"), found.end()
        before = text[max(0, found.start() - LONGEST_HEADER) : found.start()]
        if not found[0].startswith('"') or DOCSTRING_PLACE.search(before):
            yield range(first + 2, row)


def _bodies(lines: list[str], wanted: set[int]) -> Iterator[range]:
    """The function bodies to fold. Constructors stay, since they show an object's fields."""
    row = 0
    while row < len(lines):
        header, row = lines[row][:LONGEST_HEADER], row + 1
        if FUNCTION.match(header) and not CONSTRUCTOR.search(header):
            start, stop = _body(lines, row - 1)
            if wanted.isdisjoint(range(row - 1, stop)):
                yield range(start, stop)
                row = stop


def _body(lines: list[str], header: int) -> tuple[int, int]:
    """From the end of a signature, which may take several lines, to the last line under it."""
    depth, stop = _indent(lines[header]), header + 1
    for row in range(header + 1, len(lines)):
        if line := lines[row].strip():
            if _indent(lines[row]) <= depth and not line.startswith(")"):
                break
            stop = row + 1
    opening = (row + 1 for row in range(header, stop) if lines[row].endswith((":", "{")))
    return next(opening, stop), stop


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
