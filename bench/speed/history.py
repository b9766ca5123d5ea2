"""Pages, the scorecard and the planner with a long history, against a short one."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from unittest.mock import patch

from tenet.night.learning.mining import mine_rounds
from tenet.night.report import scorecard, tonight
from tests.service.harness import clean_env
from tests.standins.github import FakeGitHub
from tests.web import example
from tests.web.site import Browser, Site

from .figures import Figure, Trial

SCALES = (1,)  # it compares two sizes itself
SHORT, LONG, ROUNDS_A_NIGHT, NIGHTS_AT_ONCE, REPEATS = 1000, 100_000, 20, 50, 21
REPO = "/repos/acme/widgets"
PAGES = {
    "The list of repositories": "/",
    "A repository's page": REPO,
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
            for more in (SHORT, LONG - SHORT):
                for _ in range(more // (ROUNDS_A_NIGHT * NIGHTS_AT_ONCE)):
                    example.fill(site.store, id, NIGHTS_AT_ONCE)
                times.append([median(_ms(each) for _ in range(REPEATS)) for each in work.values()])
    for name, short, long in zip(work, *times, strict=True):
        yield Figure(f"{name}, {LONG:,} rounds", long, "ms", short, f"with {SHORT:,}", most=2)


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
