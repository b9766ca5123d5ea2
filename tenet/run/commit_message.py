"""A kept round's commit message."""

import re
import textwrap

from ..text import number, one_line

CLOSES = re.compile(r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b:?\s+(?=\S*#\d|https?:|GH-\d)")
MENTION = re.compile(r"(?<![\w`])@(?=\w)")
CI_ORDER = re.compile(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]|(skip-checks):")
SUBJECT = 72


def title_of(description: str, round_number: int) -> str:
    first = next((line for line in description.splitlines() if line.strip()), "")
    plain = re.sub(r"^#+\s+|^\*\*(.*)\*\*$", r"\1", re.sub(r"\x1b\[[0-9;]*m", "", first).strip())
    return one_line(plain) or f"Change of round {round_number}"


def commit_message(title: str, description: str, metric: str, before: float, after: float) -> str:
    rest = description.strip().partition("\n")[2].strip()[:2000]
    paragraphs = [title if len(title) > SUBJECT else "", *rest.split("\n\n")]
    body = ["\n".join(textwrap.fill(x, SUBJECT) for x in p.splitlines()) for p in paragraphs if p]
    figures = f"{one_line(metric)}: {number(before)} -> {number(after)}"
    return harmless("\n\n".join([one_line(title, SUBJECT), *body, figures])) + "\n"


def harmless(text: str) -> str:
    """Defuse text that GitHub acts on in a message: closing keywords, mentions and CI skips."""
    text = CLOSES.sub(r"\1 issue ", text)
    return CI_ORDER.sub(r"(\1\2)", MENTION.sub("@\u2060", text))
