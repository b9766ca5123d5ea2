"""Carrying an edit of a test file over to another version of that file. Pure functions.

`git merge-file` would see a conflict wherever two people add tests at the end of one file.
"""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff

WORD = re.compile(r"\w+|\W")


@dataclass(frozen=True)
class TextEdit:
    before: str
    after: str

    def applied_to(self, text: str) -> str:
        """`text` with this edit. Where both change the same words, `text` stays as it is."""
        if text == self.before:
            return self.after
        if self.is_in(text):
            return text
        return "".join(_merged(_lines(self.before), _lines(text), _lines(self.after)))

    def removed_from(self, text: str) -> str:
        if text == self.after:
            return self.before
        if not self.is_in(text):
            return text
        return "".join(_merged(_lines(self.after), _lines(text), _lines(self.before)))

    def is_in(self, text: str) -> bool:
        """Told by its block of most lines, since one such as an import may have changed again."""
        hunks = _hunks(_lines(self.before), _lines(self.after))
        hunks.sort(key=lambda hunk: len(hunk.new))
        block = "".join(hunks[-1].new) if hunks else ""
        return bool(block.strip()) and text.count(block) >= self.after.count(block)

    def conflicts_with(self, text: str) -> bool:
        """Whether both change the same words, so that the result depends on which comes first."""
        if self.is_in(text):
            return False
        old, theirs, ours = map(_lines, (self.before, text, self.after))
        one, other = ("".join(_merged(old, *sides)) for sides in ((theirs, ours), (ours, theirs)))
        return Counter(WORD.findall(one)) != Counter(WORD.findall(other))

    @property
    def patch(self) -> str:
        lines = unified_diff(self.before.splitlines(), self.after.splitlines(), lineterm="")
        return "\n".join(list(lines)[2:])


@dataclass(frozen=True)
class _Hunk:
    start: int
    stop: int
    new: list[str]

    @property
    def indent(self) -> int:
        line = next(filter(str.strip, self.new), "")
        return len(line) - len(line.lstrip())

    def is_part_of(self, other: "_Hunk") -> bool:
        """Whether `other` adds this and more at the same place, as when both import one name."""
        size, places = len(self.new), {self.start, self.stop, other.start, other.stop}
        parts = (other.new[at : at + size] for at in range(len(other.new)))
        return len(places) == 1 and size < len(other.new) and self.new in parts


def _lines(text: str) -> list[str]:
    return text.splitlines(keepends=True)


def _hunks(old: list[str], new: list[str]) -> list[_Hunk]:
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [_Hunk(a, b, new[c:d]) for step, a, b, c, d in steps if step != "equal"]


def _merged(
    old: list[str], current: list[str], edited: list[str], words: bool = False
) -> list[str]:
    """A three-way merge of lines, which merges the words of the lines that both sides change."""
    theirs, ours = _hunks(old, current), _hunks(old, edited)
    merged, done = list[str](), 0
    both = [*theirs, *(hunk for hunk in ours if hunk not in theirs)]
    for start, stop, hunks in _overlapping([h for h in both if not any(map(h.is_part_of, both))]):
        kept = _patched(old, start, stop, [hunk for hunk in hunks if hunk in theirs])
        if len(hunks) == 1:
            kept = hunks[0].new
        elif not words:
            new = _patched(old, start, stop, [hunk for hunk in hunks if hunk in ours])
            base, one, other = (WORD.findall("".join(x)) for x in (old[start:stop], kept, new))
            kept = _merged(base, one, other, words=True)
        merged += [*old[done:start], *kept]
        done = stop
    return [*merged, *old[done:]]


def _overlapping(hunks: list[_Hunk]) -> list[tuple[int, int, list[_Hunk]]]:
    """The stretches that the hunks change.

    Two additions at one place do not overlap. The more indented one continues the block above it.
    """
    found: list[tuple[int, int, list[_Hunk]]] = []
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.stop, -hunk.indent)):
        if found and hunk.start < found[-1][1]:
            start, stop, earlier = found.pop()
            found.append((start, max(stop, hunk.stop), [*earlier, hunk]))
        else:
            found.append((hunk.start, hunk.stop, [hunk]))
    return found


def _patched(old: list[str], start: int, stop: int, hunks: list[_Hunk]) -> list[str]:
    parts = []
    for hunk in hunks:
        parts += [*old[start : hunk.start], *hunk.new]
        start = hunk.stop
    return [*parts, *old[start:stop]]
