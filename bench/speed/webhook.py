"""Deliveries a second with no workers on either side, and the wait for one while runs are busy."""

import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from statistics import median, quantiles

from tenet.app.web.server import THREADS

from tests.service.harness import clean_env, project, until
from tests.standins.github import FakeGitHub

from .figures import Figure, Trial
from .sender import send, stream
from .service import serving

BODY_BYTES, MIXED = 12_000, 0.1
TURNS, TURN_SECONDS, RATE, BUSY_SECONDS = 4, 0.6, 200, 8
BUSY = "touch /run/tenet/io/busy; while :; do :; done"


def measure(trial: Trial) -> Iterator[Figure]:
    with FakeGitHub() as github:
        yield from _throughput(trial, github)
    yield _while_busy(trial)


def _throughput(trial: Trial, github: FakeGitHub) -> Iterator[Figure]:
    repo, size, stored = github.create_repo("acme/busy", project()), BODY_BYTES * trial.scale, 0
    with ExitStack() as stack:
        ours, plain = (
            stack.enter_context(_web(trial.folder / name, github)) for name in ("tenet", "plain")
        )
        for name, share, least in (("a mix", MIXED, 2), ("all relevant", 1, 1)):
            requests = stream(repo, size, share, trial.seed)
            rates: dict[int, list[float]] = {ours: [], plain: []}
            for port in [ours, plain] * (TURNS + 1):  # the first turn warms up
                began, answers = time.perf_counter(), send(port, requests, TURN_SECONDS)
                rates[port].append(len(answers) / (time.perf_counter() - began))
                stored += sum(port == ours and answer.status == 202 for answer in answers)
            rate, baseline = (median(rates[port][1:]) for port in (ours, plain))
            title = f"Deliveries of {size // 1000} KB, {name}"
            yield Figure(title, rate, "/s", baseline, "plain Flask", least=least)
    with closing(sqlite3.connect(trial.folder / "tenet/tenet.db")) as database:
        assert database.execute("SELECT count(*) FROM deliveries").fetchone() == (stored,)


def _while_busy(trial: Trial) -> Figure:
    with serving(trial.folder / "home") as served:
        repos = [served.github.create_repo(f"acme/busy-{n}", project(BUSY)) for n in range(2)]
        for repo in repos:
            repo.dispatch("tenet-run", {"agent": "points"})
        until(lambda: len(list(served.home.glob("repositories/*/scratch/*/io/busy"))) == len(repos))
        requests = stream(repos[0], BODY_BYTES * trial.scale, MIXED, trial.seed)
        next(requests)  # reads the examples
        answers = send(int(served.url.rpartition(":")[2]), requests, BUSY_SECONDS, RATE)
    slowest = quantiles([answer.seconds for answer in answers], n=100)[-1] * 1000
    return Figure(f"p99 at {RATE} a second, two runs busy", slowest, "ms", most=50)


@contextmanager
def _web(home: Path, github: FakeGitHub) -> Iterator[int]:
    """Tenet or the baseline, as its folder is named, with a Redis of its own."""
    home.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"unix:///proc/self/cwd/{(home / 'redis.sock').relative_to(Path.cwd())}"
    env = clean_env(**github.env, TENET_HOME=str(home), REDIS_URL=url)
    redis = ["redis-server", "--port", "0", "--unixsocket", "redis.sock", "--appendonly", "yes"]
    redis += ["--dir", str(home), "--save", "", "--auto-aof-rewrite-percentage", "0"]
    web = [str(Path(sys.executable).with_name("tenet")), "web", "--port", str(port)]
    if home.name == "plain":
        redis += ["--appendfsync", "always"]
        web = [sys.executable, "-m", "gunicorn", "--no-control-socket", "--threads", str(THREADS)]
        web += ["-b", f"127.0.0.1:{port}", f"{__package__}.plain_flask:application"]
    with _running(redis, env):
        until((home / "redis.sock").exists)
        with _running(web, env):
            until(lambda: _answers(port))
            yield port


@contextmanager
def _running(command: list[str], env: dict[str, str]) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet) as process:
        try:
            yield
        finally:
            process.terminate()


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as line:
        line.sendall(b"GET /webhook HTTP/1.0\r\n\r\n")
        return bool(line.recv(1))
    return False
