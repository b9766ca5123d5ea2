"""Tenet's own time in a round: from one recorded round to the next, with no work to wait for."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from statistics import median

from tenet.workspace.sandbox.base import Box, Sandbox
from tenet.workspace.sandbox.bubblewrap import Bubblewrap
from tenet.workspace.sandbox.session import Session
from tenet.workspace.sandbox.toolchain import Toolchain
from tests.support.repo import COUNTER, Repo, verdicts

from . import large
from .figures import Figure, Trial, milliseconds

RUNS, ROUNDS, KEPT_EVERY = 2, 16, 4
REWRITE = ("git", "update-index", "--force-write-index")
# Every tree is new, so that no remembered score spares the judge its sandbox.
CODER = f"""read -r value < src/value.txt
echo $((TENET_ROUND % {KEPT_EVERY} ? 0 : value + 1)) > src/value.txt
echo "# $SRANDOM" >> {{path}}; echo Change two files"""


def project(trial: Trial, per_folder: int) -> Repo:
    folder, count = trial.folder / str(per_folder), large.FILES * trial.scale
    repo = large.checkout(folder, count, trial.seed, per_folder).commit(COUNTER)
    sources = repo.git("ls-files", "src/*.py").splitlines()
    return repo.agent(
        coder={"command": CODER.format(path=sources[trial.seed % len(sources)])},
        constraints={"guards": ["test -s src/value.txt"]},
    )


def measure(trial: Trial) -> Iterator[Figure]:
    for per_folder in (10, 100):  # which matters to `git status`, and hardly to Tenet
        yield from _figures(trial, per_folder)


def _figures(trial: Trial, per_folder: int) -> Iterator[Figure]:
    repo, status = project(trial, per_folder), list[float]()
    gaps, floor = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    sandbox = Bubblewrap(repo.home, Toolchain.find(repo.home))
    time.sleep(1)  # git reads again any file that is as young as its index
    repo.git("status")
    for _ in range(RUNS):
        ruled = verdicts(repo.run("--rounds", str(ROUNDS)))
        assert ruled.count("kept") == ROUNDS // KEPT_EVERY, ruled
        for verdict, (before, after) in zip(ruled[1:], pairwise(_recorded(repo)), strict=True):
            gaps[verdict].append((after - before) * 1000)
        for _ in range(7):
            status.append(milliseconds(["git", "status"], repo.path, repo.env))
            floor["two empty sandboxes"].append(_sandboxes(sandbox))
            floor["git writing one index"].append(milliseconds(REWRITE, repo.path, repo.env))
    for verdict, found in sorted(gaps.items()):
        name = f"A {verdict} round, {large.FILES * trial.scale:,} files, {per_folder} a folder"
        yield Figure(name, median(found), "ms", median(status), "git status", most=2.6)
    for name, found in floor.items():
        yield Figure(f"  of which {name}", median(found), "ms", median(status), "git status")


def _sandboxes(sandbox: Sandbox) -> float:
    (layer := sandbox.folder / "empty").mkdir(parents=True, exist_ok=True)
    began = time.perf_counter()
    for _ in ("coder", "judge"):
        with Session.open(sandbox, Box((layer,), {"PATH": "/usr/bin:/bin"})) as session:
            assert not session.run_at_once("", 30).failure
    return (time.perf_counter() - began) * 1000


def _recorded(repo: Repo) -> list[float]:
    last = "SELECT created_at FROM rounds WHERE run_id = (SELECT max(id) FROM runs) ORDER BY number"
    with closing(sqlite3.connect(repo.home / "tenet.db")) as database:
        return [at for (at,) in database.execute(last)]
