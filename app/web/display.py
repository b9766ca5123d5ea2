"""What all pages share: paging, and the templates' filters."""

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
from tenet.admin.runs import status_of
from tenet.records import Round
from tenet.service.context import current
from tenet.store import preferences
from tenet.store.tables import ChangeRow, RunRow
from tenet.text import duration

CHANGES = 12  # to a page
Row = TypeVar("Row", RunRow, ChangeRow)


@dataclass(frozen=True)
class Page(Generic[Row]):
    items: Sequence[Row]
    older: int | None  # the `before` of the next page

    @classmethod
    def of(cls, rows: Sequence[Row], size: int) -> "Page[Row]":
        """From up to `size` + 1 rows: the last only shows that there are more."""
        return cls(rows[:size], rows[size - 1].id if rows[size:] else None)


def number_in(argument: str) -> int | None:
    given = request.args.get(argument, "")
    return int(given) if re.fullmatch(r"[0-9]{1,9}", given) else None


def changes_of(scope: int) -> Page[ChangeRow]:
    with current().store.read() as session:
        rows = preferences.changes(session, scope, CHANGES + 1, number_in("before"))
    return Page.of(rows, CHANGES)


def ago(moment: float) -> Markup:
    passed, exact = time.time() - moment, datetime.fromtimestamp(moment, UTC)
    words = f"{duration(passed)} ago" if passed > 0 else f"in {duration(-passed)}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        exact.isoformat(timespec="seconds"),
        clock(moment),
        "just now" if abs(passed) < 10 else words,
    )


def clock(moment: float, zone: str = "UTC", seconds: bool = False) -> str:
    """With the year, unless it is this one."""
    then, now = datetime.fromtimestamp(moment, ZoneInfo(zone)), datetime.now(ZoneInfo(zone))
    year = "" if then.year == now.year else " %Y"
    return then.strftime(f"%a %-d %b{year}, %H:%M{':%S' if seconds else ''} %Z")


def dated(moment: float, zone: str = "UTC", form: str = "") -> Markup:
    exact = datetime.fromtimestamp(moment, ZoneInfo(zone))
    words = exact.strftime(form) if form else clock(moment, zone)
    return Markup('<time datetime="{}">{}</time>').format(exact.isoformat("T", "seconds"), words)


def prose(message: str) -> Markup:
    """Tenet's messages put commands in backticks. All else stays text."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(message))))


def kept(rounds: Sequence[Round]) -> list[Round]:
    return [round for round in rounds if round.kept]


OWN_FILTERS = (duration, ago, clock, dated, prose, kept, status_of)
TEXT_FILTERS = (text.number, text.change, text.counted, text.one_line, text.clip)
COST_FILTERS = (text.dollars, text.savings)
FILTERS = {each.__name__: each for each in (*OWN_FILTERS, *TEXT_FILTERS, *COST_FILTERS)}
