"""What all pages share: addresses, paging, and how values read."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, TypeVar
from zoneinfo import ZoneInfo

from flask import request
from markupsafe import Markup, escape

from tenet import text
from tenet.service.context import current
from tenet.store import preferences
from tenet.store.tables import ChangeRow, RunRow

ID = "int(max=2147483647)"
ON_GITHUB, LOCAL = "/repos/<owner>/<name>", f"/local/<{ID}:local>"
CHANGES = 12
UNITS = (("d", 86_400), ("h", 3600), ("min", 60))
Row = TypeVar("Row", RunRow, ChangeRow)


@dataclass(frozen=True)
class Page(Generic[Row]):
    items: Sequence[Row]
    older: int | None  # the `before` of the next page

    @classmethod
    def of(cls, rows: Sequence[Row], size: int) -> "Page[Row]":
        return cls(rows[:size], rows[size - 1].id if rows[size:] else None)


def number_in(argument: str) -> int | None:
    given = request.args.get(argument, "")
    return int(given) if re.fullmatch(r"[0-9]{1,9}", given) else None


def changes_of(scope: int) -> Page[ChangeRow]:
    with current().store.read() as session:
        rows = preferences.changes(session, scope, CHANGES + 1, number_in("before"))
    return Page.of(rows, CHANGES)


def duration(seconds: float) -> str:
    unit, size = next(((u, s) for u, s in UNITS if seconds >= 1.5 * s), ("s", 1))
    return f"{seconds / size:.0f} {unit}"


def ago(moment: float) -> Markup:
    passed, exact = time.time() - moment, datetime.fromtimestamp(moment, UTC)
    words = f"{duration(passed)} ago" if passed > 0 else f"in {duration(-passed)}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        exact.isoformat(timespec="seconds"),
        clock(moment),
        "just now" if abs(passed) < 10 else words,
    )


def clock(moment: float, zone: str = "UTC") -> str:
    return f"{datetime.fromtimestamp(moment, ZoneInfo(zone)):%a %-d %b, %H:%M %Z}"


def prose(message: str) -> Markup:
    """Tenet's messages put commands in backticks. All else stays text."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(message))))


FILTERS = {
    **{f.__name__: f for f in (duration, ago, clock, prose)},
    **{f.__name__: f for f in (text.number, text.change, text.dollars, text.one_line, text.clip)},
}
