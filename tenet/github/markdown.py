"""Escaping for GitHub's Markdown, so that untrusted text is shown as plain text."""

import re
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from jinja2 import Environment

from ..text import clip, environment, harmless, one_line

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_BYTES = 60_000  # GitHub takes 65,535; the rest is room for a marker
GAP = "\N{ZERO WIDTH SPACE}"
# What GitHub turns into a mention, a reference (which a keyword can close) or a link.
LIVE = re.compile(r"@(?=\w)|#(?=\d)|\bgh-(?=\d)|:(?=//)|\bwww(?=\.)|/(?:issues|pull)(?=/\d)", re.I)
# Brackets alone do nothing, nor does an underscore inside a word: those stay readable.
MARKUP = re.compile(r"[\\`*~|$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|^[-+#=]")
NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
BOXES = re.compile(r"^(\s*\[[ xX]\])+")
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def inert(text: str) -> str:
    """Looks the same, but mentions nobody, closes no issue and links nowhere."""
    return LIVE.sub(lambda found: found[0] + GAP, text)


def plain(text: str, limit: int = 300) -> str:
    """One line that is safe in a paragraph, a list or a table cell."""
    escaped = MARKUP.sub(r"\\\g<0>", inert(one_line(text, limit)))
    return NUMBERED.sub(r"\1\\\2", escaped).translate(ENTITIES)


def code(text: str, limit: int = 200) -> str:
    """An inline code span. Not for table cells, where a bar would still end the cell."""
    line = one_line(text, limit)
    ticks, pad = _ticks(line, 1), " " if "`" in line or not line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def block(text: str, limit: int = 4000) -> str:
    """A fenced block, to stand at the start of a line."""
    lines = clip(text.strip(), limit).splitlines()
    shown = "\n".join("".join(c for c in line if c.isprintable() or c == "\t") for line in lines)
    fence = _ticks(shown, 3)
    return f"{fence}text\n{shown}\n{fence}"


def prose(text: str, limit: int = 6000) -> str:
    """A model's Markdown with only its paragraphs, lists and code left. Nothing in it is live."""
    from markdown_it import MarkdownIt

    shown, in_item = "", False
    for token in MarkdownIt("commonmark", {"html": False}).parse(text[:limit]):
        if token.type == "inline" and (line := _inline(token.children or [])):
            follows_item = in_item and shown.rpartition("\n")[2].startswith("- ")
            shown += ("\n" if follows_item else "\n\n") + "- " * in_item + line
        elif token.type in ("fence", "code_block"):
            # Indented, since Tenet finds its own lines in a body by how they start.
            lines = _quotable(block(token.content)).split("\n")
            shown += "\n\n" + "\n".join(f" {line}" for line in lines)
        in_item = token.type == "list_item_open" or (in_item and token.type == "paragraph_open")
    return shown.lstrip("\n")


def sentence(text: str, limit: int = 600) -> str:
    """Like `plain`, but what stands in backticks is shown as code. Not for table cells."""
    from markdown_it import MarkdownIt

    [line] = MarkdownIt("zero").enable("backticks").parseInline(one_line(text, limit))
    return _inline(line.children or [])


def _inline(tokens: "list[Token]") -> str:
    words = [token for token in tokens if token.content or token.type.endswith("break")]
    line = ""
    for is_code, run in groupby(words, lambda token: token.type == "code_inline"):
        text = "".join(token.content or " " for token in run)
        if is_code:
            line += _quotable(code(text, 500))
        else:
            text = text if line else BOXES.sub("", text)
            line += " " * text[:1].isspace() + plain(text, 6000) + " " * text[-1:].isspace()
    return line.strip()


def _quotable(text: str) -> str:
    """Code is shown as it is, but a squash commit and Tenet's hidden markers don't know that."""
    return harmless(text).replace("<!--", f"<{GAP}!--")


def fits(body: str) -> bool:
    return len(body.encode()) <= MAX_BYTES


def fit(body: str) -> str:
    if fits(body):
        return body
    whole_lines = body.encode()[: MAX_BYTES - 100].decode(errors="ignore").rpartition("\n")[0]
    return f"{whole_lines}\n\n(Cut to fit GitHub's limit.)"


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(f"github/{template}").render(values).strip()


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


@cache
def _environment() -> Environment:
    found = environment().overlay()
    found.filters = {**found.filters, "plain": plain, "code": code, "block": block, "inert": inert}
    found.filters |= {"prose": prose, "sentence": sentence}
    return found
