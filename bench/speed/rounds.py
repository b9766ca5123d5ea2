"""Tenet's own time in a round: from one recorded round to the next, with no work to wait for."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from statistics import median

from tests.support.repo import COUNTER, Repo, verdicts

from . import large
from .figures import Figure, Trial

RUNS, ROUNDS, KEPT_EVERY = 2, 16, 4
# Every tree is new, so the judge can't reuse a cached score.
CODER = f"""read -r value < src/value.txt
echo $((TENET_ROUND % {KEPT_EVERY} ? 0 : value + 1)) > src/value.txt
echo "# $SRANDOM" >> {{path}}; echo Change two files"""


def measure(trial: Trial) -> Iterator[Figure]:
    repo, gaps = _project(trial), defaultdict[str, list[float]](list)
    for _ in range(RUNS):
        found = verdicts(repo.run("--rounds", str(ROUNDS)))
        assert found.count("kept") == ROUNDS // KEPT_EVERY, found
        for verdict, (before, after) in zip(found[1:], pairwise(_recorded(repo)), strict=True):
            gaps[verdict].append((after - before) * 1000)
    for verdict, times in sorted(gaps.items()):
        name = f"A {verdict} round, {large.FILES * trial.scale:,} files"
        yield Figure(name, median(times), "ms", most=500)
        yield Figure(f"  the slowest of {len(times)}", max(times), "ms")


def _project(trial: Trial) -> Repo:
    repo = large.checkout(trial.folder / "large", large.FILES * trial.scale, trial.seed)
    sources = repo.commit(COUNTER).git("ls-files", "src/*.py").splitlines()
    return repo.agent(
        coder={"command": CODER.format(path=sources[trial.seed % len(sources)])},
        constraints={"guards": ["test -s src/value.txt"]},
    )


def _recorded(repo: Repo) -> list[float]:
    last = "SELECT created_at FROM rounds WHERE run_id = (SELECT max(id) FROM runs) ORDER BY number"
    with closing(sqlite3.connect(repo.home / "tenet.db")) as database:
        return [at for (at,) in database.execute(last)]
