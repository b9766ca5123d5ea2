"""Telling the eval's score line from one that the code under test printed."""

import re

from ...agents.records import Reading
from ..diff import Diff

PRINTS = r"(?:print\w*|echo|console\.log|write\w*|puts|dumps|stringify)\b"
CUTS_OFF = re.compile(
    r"\b_?exit\b|SystemExit|\bos\.(?:close|dup2|kill|exec\w+)\b|stdout\.close|\bexec\s+1?>"
    r"|(?:stdout|stdout\.write|console\.log|builtins\.print)\s*=[^=]"
)
AT_EXIT = re.compile(r"""\batexit\b|__del__|weakref\.finalize|\btrap\b|on\w*\(.(before)?[eE]xit""")
FORGED = "the code under test printed a score line of its own"


def forgery(before: Reading, after: Reading, diff: Diff) -> str:
    """An eval that repeats its score is read by its last line, unless the change wrote that."""
    if after.score_key != before.score_key or after.score_lines > before.score_lines == 1:
        return FORGED
    # An eval may give its checks once on each stream; one that gives more repeats itself.
    if before.check_lines in (0, 1, 2) and (after.check_lines or 0) > before.check_lines:
        return FORGED
    name = re.escape(after.score_key)
    line = rf"""METRIC\s+{name}\s*=|{PRINTS}.{{0,80}}["']{name}\\?["']\s*:"""
    writes = re.compile(
        line if name else rf"""{PRINTS}[\s(]{{1,4}}["']?-?\d[\d.]*["']?\s*(\)|;|$)""", re.M
    )
    for text in diff.added.values():
        if after.score_lines > before.score_lines and AT_EXIT.search(text):
            return FORGED
        if writes.search(text) and (
            after.score_lines > before.score_lines or CUTS_OFF.search(text)
        ):
            return FORGED
    return ""
