"""Text for people and for the model: templates, and the formats that they share."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cache
from http.client import responses
from importlib import import_module
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

PROMPTS = ("prompts/", "steer/", "night/about", "night/failed", "night/idea")
TAGS = ("about", "changed-tests", "commits", "diff", "file", "metric", "output", "spec", "task")
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\ufeff")
TAG_START = re.compile(rf"(?i)<(?=\s*+/?\s*+(?:{'|'.join(TAGS)})\b)")
CLOSES = re.compile(r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b:?\s+(?=\S*#\d|https?:|GH-\d)")
MENTION = re.compile(r"(?<![\w`])@(?=\w)")
CI_ORDER = re.compile(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]|(skip-checks):")

WEB_PAGE = re.compile(r"(?i)<(?:!doctype|html|head|body|title|h1)\b")
CUT = " … "


class Verbatim(str):
    """Text that is put into a prompt without escaping."""


def clip(text: str, limit: int) -> str:
    """Cut the middle out of long output: commands explain themselves at the start and the end."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[... {len(text) - limit} characters cut ...]\n{text[head - limit :]}"


def one_line(text: str, limit: int = 200) -> str:
    """A long text loses its middle: an error names its subject first, and its cause last."""
    ends = text if len(text) <= limit * 40 else f"{text[: limit * 20]} {text[-limit * 20 :]}"
    if len(line := _flat(ends)) <= limit:
        return line
    room = max(limit - len(CUT), 2)
    head, tail = line[: room // 3], line[room // 3 - room :]
    # Whole words where there are any, since half a secret would not be recognised and redacted.
    return (head.rpartition(" ")[0] or head) + CUT + (tail.partition(" ")[2] or tail)


def opening(text: str, limit: int = 200) -> str:
    """The start of a text as one line, for a title or an excerpt. Errors need `one_line`."""
    line = _flat(text[: limit * 20])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def _flat(text: str) -> str:
    return "".join(c for c in " ".join(text.split()) if c.isprintable())


def service_message(said: object, status: int, limit: int = 300) -> str:
    """The message field of a service's error. Without one in words, the name of the HTTP status.

    Never pass a response's body: a proxy in between answers with a whole web page.
    """
    if isinstance(said, str) and said.strip() and not WEB_PAGE.search(said):
        return one_line(said, limit)
    return responses.get(status, "no cause given") if status >= 400 else "no cause given"


def listing(names: list[str], most: int = 3) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    near = get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {near[0]}?" if near else ""


def columns(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def change(before: float | None, after: float | None) -> str:
    if before is None or after is None:
        return "-"
    delta = after - before
    share = f" ({delta / abs(before):+.1%})" if before and delta else ""
    return f"{'+' if delta > 0 else ''}{number(delta)}{share}"


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount == 0 or amount >= 0.01 else f"${amount:.4f}"


def duration(seconds: float) -> str:
    units = (("d", 86_400), ("h", 3600), ("min", 60))
    unit, size = next(((u, s) for u, s in units if seconds >= 1.5 * s), ("s", 1))
    return f"{seconds / size:.0f} {unit}"


def savings(amount: float) -> str:
    """To follow a cost. Empty where no batch saved anything."""
    return f" (batches saved {dollars(amount)})" if amount else ""


def tagged(text: str, tag: str, signed: bool = False) -> Verbatim:
    """Other people's text for a prompt, unchanged, between tags that it cannot close.

    Text that holds a tag gets tags that end in its own hash, which it can't contain. A random
    ending would do as well, but would spoil the prompt cache.
    """
    assert tag in TAGS, tag
    if signed or TAG_START.search(text):
        tag += "-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
    body = text.removesuffix("\n")
    return Verbatim(f"<{tag}>\n{body}\n</{tag}>")


def _finalize(context: Context, value: object) -> object:
    """In a prompt, a value that is not tagged stays on its line, and opens or closes no tag."""
    if isinstance(value, Verbatim) or not (context.name or "").startswith(PROMPTS):
        return value
    return TAG_START.sub("&lt;", "\\n".join(str(value).splitlines()))


@cache
def environment() -> Environment:
    found = Environment(
        loader=FileSystemLoader(resource("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=pass_context(_finalize),
    )
    found.filters.update(clip=clip, one_line=one_line, number=number, dollars=dollars)
    found.filters.update(change=change, listing=listing, tagged=tagged, verbatim=Verbatim)
    found.filters.update(savings=savings)
    return found


def resource(package: str) -> Path:
    """The folder of `tenet.templates` or `tenet.eval`, wherever the install put it."""
    return Path(import_module(f"tenet.{package}").__path__[0])


def render(template: str, /, **values: object) -> str:
    return environment().get_template(template).render(values).strip()


def printable(text: str) -> str:
    """Replace control characters, so that a repository's output can't control the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in text)


def plain(text: str) -> str:
    """Without colours and byte-order marks, and with only \\n to end a line."""
    return COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def numbered(names: Iterable[str]) -> Iterator[str]:
    """Number names that repeat (a, a (2), a (3)), so that the loss of one is noticed."""
    seen = Counter[str]()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def harmless(text: str) -> str:
    """Defuse text that GitHub acts on in a message: closing keywords, mentions and CI skips."""
    text = CLOSES.sub(r"\1 issue ", text)
    return CI_ORDER.sub(r"(\1\2)", MENTION.sub("@\u2060", text))
