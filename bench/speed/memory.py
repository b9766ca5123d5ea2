"""What an idle `tenet serve` holds, at its start and after many runs."""

import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

from tests.service.harness import Served, project
from tests.standins.github.repo import Repo

from .figures import Figure, Trial
from .service import serving, settle

SCALES = (1,)
RUNS, REPOSITORIES = 1000, 10
MB = 1_000_000


def measure(trial: Trial) -> Iterator[Figure]:
    with serving(trial.folder) as served:
        github, losing = served.github, project("echo 0 > points; echo Lose a point")
        repos = [github.create_repo(f"acme/tiny-{n}", losing) for n in range(REPOSITORIES)]
        yield from _figures("at the start", _idle(served))
        _run_each(served, repos)
        warm, runs = _idle(served), len(repos)
        while runs < RUNS:
            _run_each(served, repos)
            runs += len(repos)
        assert sum(len(repo.check_runs) for repo in repos) == runs
        yield from _figures(f"after {runs} runs", last := _idle(served))
    against = f"after {len(repos)}"
    yield Figure(f"Proportional, after {runs} runs", last[1], "MB", warm[1], against, most=1.05)


def _figures(when: str, held: tuple[float, float]) -> Iterator[Figure]:
    yield Figure(f"Idle {when}, resident, summed", held[0], "MB", most=400)
    yield Figure(f"Idle {when}, proportional", held[1], "MB", most=400)


def _run_each(served: Served, repos: list[Repo]) -> None:
    for repo in repos:
        repo.dispatch("tenet-run", {"agent": "points"})
    settle(served)


def _idle(served: Served) -> tuple[float, float]:
    """The sum counts a page once for each process that shares it; the proportional size, once."""
    settle(served)
    time.sleep(2.5)  # for workers without work to end
    found = []
    for process in (served.process, *served.family()):
        with suppress(psutil.NoSuchProcess):
            found.append(process.memory_full_info())
    return sum(each.rss for each in found) / MB, sum(each.pss for each in found) / MB
