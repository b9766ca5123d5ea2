"""The files and lines that a task or an eval's output mentions."""

import re
from collections.abc import Iterator

# As in `a.py:3`, `a.ts(3,1)`, `"a.py", line 3` or `a.py (+2): lines 3, 7-9; a branch at 12`.
MENTION = re.compile(
    r"(?<![\w@./-])([\w@./-]*\w\.\w+)"
    r"(?:[:(](\d{1,7})"
    r'|(?:",|(?: \([^()\n]{0,40}\))?:)((?:;? (?:lines?|a branch at) [\d, -]*\d)+))?'
)
SPAN = re.compile(r"(\d{1,7})(?:-(\d{1,7}))?")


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
