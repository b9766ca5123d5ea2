"""How long a delivery waits for its answer from a whole `tenet serve` while runs are busy."""

from collections.abc import Iterator
from statistics import median, quantiles

from tests.service.harness import project, until

from .figures import Figure, Trial
from .sender import send, stream
from .service import serving

BODY_BYTES, RATE, SECONDS = 12_000, 50, 20
BUSY = "touch /run/tenet/io/busy; while :; do :; done"
RELEVANT_SHARES = {"a tenth relevant": 0.1, "all relevant": 1}


def measure(trial: Trial) -> Iterator[Figure]:
    with serving(trial.folder / "home") as served:
        repos = [served.github.create_repo(f"acme/busy-{n}", project(BUSY)) for n in range(2)]
        for repo in repos:
            repo.dispatch("tenet-run", {"agent": "points"})
        until(lambda: len(list(served.home.glob("repositories/*/scratch/*/io/busy"))) == len(repos))
        for name, share in RELEVANT_SHARES.items():
            requests = stream(repos[0], BODY_BYTES * trial.scale, share, trial.seed)
            next(requests)  # reads the examples before the clock starts
            waits = send(int(served.url.rpartition(":")[2]), requests, SECONDS, RATE)
            title = f"p99 at {RATE} a second, two runs busy, {name}"
            yield Figure(title, quantiles(waits, n=100)[-1] * 1000, "ms", most=100)
            yield Figure("  median", median(waits) * 1000, "ms")
