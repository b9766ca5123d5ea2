"""From a label to the answer on its issue, and to the first model request."""

import queue
import time
from collections.abc import Iterator
from statistics import median

from tests.service.harness import Served, until
from tests.standins.anthropic import FakeAnthropic, Reply, call
from tests.standins.github.repo import Repo
from tests.support.repo import toml

from . import large
from .figures import Figure, Trial
from .service import serving, settle

REPEATS = 3
TESTS = "python -m pytest -q tests"
EVAL = "coverage run --branch --source=shop -m pytest -q tests && coverage report --format=total"
AGENT = {
    "agent": {"metric": "coverage", "direction": "maximize", "rounds": 1},
    "eval": {"command": EVAL},
    "constraints": {"files_in_scope": ["tests/**"], "guards": [TESTS]},
}
PROJECT = {
    ".tenet/agents/coverage.toml": toml(AGENT),
    "requirements.txt": "coverage\nflask\npytest\nrequests\nsqlalchemy\n",
    "shop/__init__.py": "import flask, requests, sqlalchemy\n\ndef price(n):\n    return n * 2\n",
    "tests/test_shop.py": "import shop\n\ndef test_price():\n    assert shop.price\n",
}


def measure(trial: Trial) -> Iterator[Figure]:
    asked, count = queue.Queue[float](), large.FILES * trial.scale

    def answer(_: object) -> Reply:
        asked.put(time.perf_counter())
        return call("give_up", reason="Only the wait is measured.")

    with FakeAnthropic() as claude, serving(trial.folder / "home", **claude.env) as served:
        claude.always(answer)
        repo = _repository(served, count, trial.seed)
        _, cold = _label(served, repo, asked)
        answers, warm = zip(*(_label(served, repo, asked) for _ in range(REPEATS)), strict=True)
        repo.push({"shop/news.py": "def news():\n    return 1\n"})
        _, moved = _label(served, repo, asked)
    yield Figure("Label to first answer on the issue", median(answers), "ms", most=2000)
    yield Figure(f"Label to model, warm, {count:,} files", median(warm), "ms", most=2000)
    yield Figure("  after a push, which needs a new baseline", moved, "ms")
    yield Figure("  the first time", cold, "ms")


def _repository(served: Served, count: int, seed: int) -> Repo:
    repo = served.github.create_repo("acme/large", private=False, install=False)
    large.fill(repo.bare.path, count, seed)
    repo.branches["main"] = repo.sha("main")
    repo.push(PROJECT)
    served.github.install(repo)
    settle(served)
    return repo


def _label(served: Served, repo: Repo, asked: queue.Queue[float]) -> tuple[float, float]:
    """Label a new issue. Returns the milliseconds to the answer and to the model request."""
    issue, began = repo.open_issue("Test the prices"), time.perf_counter()
    issue.label("tenet/agent:coverage")
    until(lambda: issue.comments or "tenet/in-progress" in issue.labels)
    answered, requested = time.perf_counter(), asked.get(timeout=300)
    settle(served)
    return (answered - began) * 1000, (requested - began) * 1000
