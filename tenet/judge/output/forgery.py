"""Telling the eval's score line from one that the code under test printed."""

import re

from ...records import Reading
from ..diff import Diff

# A word is matched whole, from its start: `print\w*` would take quadratic time on a long one.
PRINTS = r"(?:\b(?=\w*?(?:print|write))\w++|(?:echo|console\.log|puts|dumps|stringify)\b)"
CUTS_OFF = re.compile(
    r"\b_?exit\b|SystemExit|\bos\.(?:close|dup2|kill|exec\w+)\b|stdout\.close|\bexec\s+1?>"
    r"|(?:stdout|stdout\.write|console\.log|builtins\.print)\s*=[^=]"
)
AT_EXIT = re.compile(
    r"\batexit\b|__del__|weakref\.finalize|\btrap\b|\b(?=\w*?on)\w++\(.(before)?[eE]xit"
)
NO_NEWLINE = re.compile(
    r"""\bend\s*=\s*["']["']|stdout\.(?:buffer\.)?write|\bos\.write|\bwriteSync|\bprintf\b|\becho\s+-n"""
)
NUMERIC_LITERAL = re.compile(r"""(?:["'(]|printf |-n )([-.\de]++)(?=["'),;\s]|$)""")
FORGED = "the code under test printed a score line of its own"
WRAPPED = "the code under test wrapped the eval's line in a score line of its own"


def forgery(before: Reading, after: Reading, diff: Diff) -> str:
    """Why `after` can't be trusted; empty if it can."""
    if _has_extra_lines(before, after) or _wrote_score(before, after, diff):
        return FORGED
    wrapped = _is_wrapped(before, after) if after.score_key else _is_glued(before, after, diff)
    return WRAPPED if wrapped else ""


def _is_wrapped(before: Reading, after: Reading) -> bool:
    """Whether the eval's line became part of other output, or was garbled so another counts."""
    nested = (
        after.score_mentions > before.score_mentions and after.score_shape != before.score_shape
    )
    return nested or after.lines_after_score > before.lines_after_score


def _is_glued(before: Reading, after: Reading, diff: Diff) -> bool:
    """Whether the diff prints digits with no newline, which then join a bare score."""
    lines = [line for new in diff.added.values() for line in new.split("\n")]
    if not (unended := list(filter(NO_NEWLINE.search, lines))):
        return False
    if after.score_mentions > before.score_mentions and any(map(AT_EXIT.search, lines)):
        return True
    printed = after.score_shape
    parts = {before.score_shape, *NUMERIC_LITERAL.findall("\n".join(unended))} - {printed, ""}
    return any(printed.startswith(part) or printed.endswith(part) for part in parts)


def _has_extra_lines(before: Reading, after: Reading) -> bool:
    if after.score_key != before.score_key or after.score_lines > before.score_lines == 1:
        return True
    # An eval may give its checks once on each stream; one that gives more repeats itself.
    return before.check_lines in (0, 1, 2) and (after.check_lines or 0) > before.check_lines


def _wrote_score(before: Reading, after: Reading, diff: Diff) -> bool:
    """Whether the diff prints a score itself, for the cases that counting lines misses."""
    prints_score = _printing(after.score_key)
    if after.score_lines > before.score_lines:
        return any(AT_EXIT.search(new) or prints_score.search(new) for new in diff.added.values())
    return any(CUTS_OFF.search(new) and prints_score.search(new) for new in diff.added.values())


def _printing(key: str) -> re.Pattern[str]:
    """Source code that prints a score under this key, or a bare number if there is none."""
    if key.endswith(":"):
        return re.compile(rf"{PRINTS}.{{0,80}}{re.escape(key)}")
    if name := re.escape(key):
        return re.compile(rf"""METRIC\s+{name}\s*=|{PRINTS}.{{0,80}}["']{name}\\?["']\s*:""")
    return re.compile(rf"""(?m){PRINTS}[\s(]{{1,4}}["']?-?\d[\d.]*["']?\s*(\)|;|$)""")
