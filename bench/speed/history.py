"""Pages, the scorecard and the planner with a long history, against a short one."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any
from unittest.mock import patch

from sqlalchemy import Column, ColumnElement, func, insert, literal, select, update

from tenet.night.learning.mining import mine_rounds
from tenet.night.report import scorecard, tonight
from tenet.store.tables import (
    Base,
    ChargeRow,
    OfferRow,
    OutboxRow,
    RoundRow,
    RunRow,
    TallyRow,
    TicketRow,
    TupleRow,
)
from tests.service.harness import clean_env
from tests.standins.github import FakeGitHub
from tests.web import example
from tests.web.site import Browser, Site

from .figures import Figure, Trial

SCALES = (1,)  # it compares two sizes itself
SHORT, LONG, ROUNDS_A_NIGHT, REPEATS = 1000, 100_000, 20, 21
IDS_A_COPY = 1000  # no table has more rows at first
REPO = "/repos/acme/widgets"
PAGES = {
    "The list of repositories": "/",
    "A repository's page": REPO,
    "The same, filtered by an outcome that no run has": f"{REPO}?outcome=failed",
    "A run's page": f"{REPO}/runs/1",
    "The settings page": f"{REPO}/settings",
}


def measure(trial: Trial) -> Iterator[Figure]:
    with FakeGitHub() as github:
        github.create_repo("acme/widgets", example.FILES)
        with patch.dict(os.environ, clean_env(TENET_HOME=str(trial.folder), **github.env), True):
            site = Site(github)
            (browser := site.person("alice")).get("/")
            id = site.row("acme/widgets").id
            work = {name: partial(_page, browser, path) for name, path in PAGES.items()}
            work["The scorecard"] = partial(_scorecard, site, id)
            work["The planner"] = partial(_plan, site, id)
            times = []
            for size in (SHORT, LONG):
                if size == LONG:
                    _copy_history(site, LONG // SHORT - 2)
                example.fill(site.store, id, SHORT // ROUNDS_A_NIGHT)
                times.append([median(_ms(each) for _ in range(REPEATS)) for each in work.values()])
    for name, short, long in zip(work, *times, strict=True):
        most = 5 if "filtered" in name else 2  # a filter may have to read every run
        yield Figure(f"{name}, {LONG:,} rounds", long, "ms", short, f"with {SHORT:,}", most=most)


def _copy_history(site: Site, copies: int) -> None:
    """As merged work of long ago. Copying rows is much quicker than inventing them."""
    with site.store.write() as session:
        for row in (RunRow, RoundRow, TicketRow, OutboxRow, OfferRow, TupleRow, ChargeRow):
            table = Base.metadata.tables[row.__tablename__]
            first = next(iter(table.primary_key)) <= IDS_A_COPY
            for copy in range(1, copies + 1):
                values = select(*(_copied(column, copy) for column in table.c)).where(first)
                session.execute(insert(table).from_select(list(table.c), values))
        session.execute(update(TallyRow).values(rounds=TallyRow.rounds * (copies + 1)))


def _copied(column: Column[Any], copy: int) -> ColumnElement[Any]:
    changed = {
        "id": lambda: column + copy * IDS_A_COPY,
        "run_id": lambda: column + copy * IDS_A_COPY,
        "key": lambda: column + f"-{copy}",
        "created_at": lambda: literal(0),
        "state": lambda: literal("merged"),
        "fate": lambda: func.replace(column, "offered", "merged"),
    }
    return changed.get(column.name, lambda: column)()


def _ms(work: Callable[[], None]) -> float:
    """Of this thread's processor time, which other work on the machine disturbs least."""
    began = time.thread_time()
    work()
    return (time.thread_time() - began) * 1000


def _page(browser: Browser, path: str) -> None:
    assert browser.get(path).status_code == 200


def _scorecard(site: Site, id: int) -> None:
    mine_rounds(site.store, id)
    with site.store.read() as session:
        assert scorecard(session, id).rounds in (SHORT, LONG)


def _plan(site: Site, id: int) -> None:
    with site.store.read() as session:
        assert tonight(session, id, list(map(example.agent, example.AGENTS))).planned_runs
