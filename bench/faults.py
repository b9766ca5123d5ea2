"""Runs through three workers while processes are killed and GitHub and the model fail.

    .venv/bin/python -m bench.faults [--runs 200 --repositories 20 --kills 100 --seed 1]

The seed fixes the requests, the order of the kills and which calls fail; timing is the machine's.
It prints JSON, and exits with 1 if anything was lost, duplicated, over budget or left running.
"""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import func, select

from bench.cluster import VICTIMS, Cluster
from tenet.service.metrics import WORK_TABLES
from tenet.store import ledger
from tenet.store.database import Store
from tenet.store.tables import RoundRow, RunRow, TicketRow
from tenet.workspace.files import remove_tree
from tests.standins import anthropic
from tests.standins.github import FakeGitHub
from tests.support.postgres import PASSWORD, Postgres

FAILING, ROUNDS, AHEAD, PAUSE_SECONDS = 0.1, 2, 12, 60
RUN_USD, GREEDY_USD, MONTH_USD = 5, 0.45, 1.2
KINDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
PRICES = {  # dollars for a million tokens of each kind, apart from Tenet's own table
    "claude-sonnet-5-6": (2, 2.5, 0.1, 10),
    "claude-haiku-5-5": (0.1, 0.125, 0.01, 0.5),
}
OUTAGES = (
    anthropic.http_error(500),
    anthropic.http_error(529),
    anthropic.http_error(429, retry_after=1),
    anthropic.http_error(429, retry_after=15),
    anthropic.stream_error(),
    anthropic.cut_stream(),
)
AGENT = """
[agent]
metric = "points"
direction = "maximize"
description = "Raise {name}"
rounds = {rounds}
budget_usd = {budget}
[eval]
command = "cat {name}"
[workspace]
setup = []
[constraints]
files_in_scope = ["{name}"]
guards = []
"""


@dataclass
class Job:
    """One request, for an agent of its own."""

    name: str
    home: int  # the first repository has a monthly cap that its runs would pass
    claude: bool
    greedy: bool  # every answer is as long as it may be, so the run reaches its budget
    by_label: bool
    repo: Any = None
    issue: Any = None

    @property
    def budget(self) -> float:
        return GREEDY_USD if self.greedy else RUN_USD

    @property
    def step(self) -> str:
        return f"echo $(($(cat {self.name}) + 1)) > {self.name}"

    def files(self) -> dict[str, str]:
        text = AGENT.format(name=self.name, rounds=ROUNDS, budget=self.budget)
        coder = "" if self.claude else f"[coder]\ncommand = '{self.step}; echo Add a point'\n"
        return {self.name: "1\n", f".tenet/agents/{self.name}.toml": text + coder}

    def ask(self) -> None:
        if self.by_label:
            self.issue = self.repo.open_issue(f"Raise {self.name}")
            self.issue.label(f"tenet/agent:{self.name}")
        else:
            self.repo.dispatch("tenet-run", {"agent": self.name})


class Model(anthropic.FakeAnthropic):
    """Adds a point a round, fails a tenth of its calls, and keeps its own bill."""

    def __init__(self, jobs: list[Job], seed: int) -> None:
        super().__init__()
        self.jobs, self.dice = {job.name: job for job in jobs}, random.Random(seed)
        self.bill: dict[str, float] = dict.fromkeys(self.jobs, 0.0)
        self.asked: dict[tuple[str, int], float] = {}  # when each round last asked
        self.failed = 0
        self.always(self._reply)

    def _job(self, body: Any) -> Job:
        return self.jobs[re.findall(r"Raise (job-\d+)", anthropic.text_of(body))[0]]

    def _reply(self, body: Any) -> anthropic.Reply:
        job, number = self._job(body), re.findall(r"# Round (\d+) of", anthropic.text_of(body))
        self.asked[job.name, int(number[0]) if number else 0] = time.time()
        if self.dice.random() < FAILING:
            self.failed += 1
            return self.dice.choice(OUTAGES)
        if not number:
            return anthropic.structured(findings=[])
        first = len(body["messages"]) == 1
        reply = anthropic.bash(job.step) if first else anthropic.say("Add a point")
        return reply.costing(body["max_tokens"]) if job.greedy else reply

    def _message(self, body: Any, reply: anthropic.Reply) -> Any:
        usage = (message := super()._message(body, reply))["usage"]
        prices = zip(KINDS, PRICES[body["model"]], strict=True)
        cost = sum(price * (usage.get(kind) or 0) for kind, price in prices) / 1e6
        self.bill[self._job(body).name] += cost
        return message


def plan(options: argparse.Namespace, dice: random.Random) -> list[Job]:
    jobs = []
    for number in range(options.runs):
        home = number % options.repositories
        claude = home == 0 or dice.random() < 0.5
        greedy = home == 0 or (claude and dice.random() < 0.15)
        jobs.append(Job(f"job-{number}", home, claude, greedy, dice.random() < 0.5))
    return jobs


def create(github: FakeGitHub, jobs: list[Job]) -> None:
    for home in sorted({job.home for job in jobs}):
        own = [job for job in jobs if job.home == home]
        files = {path: text for job in own for path, text in job.files().items()}
        cap = f"month_budget_usd = {MONTH_USD}\n" * (home == 0)
        files[".tenet/config.toml"] = f'[night]\nschedule = "off"\n{cap}'
        repo = github.create_repo(f"acme/private-{home}", files)
        for job in own:
            job.repo = repo


def progress(store: Store) -> tuple[int, int]:
    """How many runs are done, and how much else is owed."""
    with store.read() as session:
        done = session.scalar(select(func.count()).where(TicketRow.due_at.is_(None))) or 0
        counts = (select(func.count()).where(row.is_open()) for row in WORK_TABLES.values())
        return done, sum(session.scalar(count) or 0 for count in counts)


def torment(
    cluster: Cluster, store: Store, jobs: list[Job], options: argparse.Namespace
) -> Counter[str]:
    """Ask, kill and pause in step with the work, until it is done or the time is up."""
    dice, done_to = random.Random(options.seed), Counter[str]()
    kinds = [VICTIMS[n % len(VICTIMS)] for n in range(options.kills)] + ["pause"] * options.pauses
    dice.shuffle(kinds)
    asked, total, wake_at, deadline = 0, len(kinds), 0.0, time.monotonic() + options.seconds
    while time.monotonic() < deadline:
        cluster.tend()
        done, owed = progress(store)
        if done >= len(jobs) and not owed:
            break
        if time.monotonic() > wake_at:
            cluster.resume()
        share = (asked + done) / (2 * len(jobs))
        if kinds and share >= 0.8 * (total - len(kinds) + 1) / total:
            kind = kinds.pop(0)
            if cluster.pause() if kind == "pause" else cluster.kill(kind, dice):
                done_to[kind] += 1
                wake_at = time.monotonic() + PAUSE_SECONDS if kind == "pause" else wake_at
            else:
                kinds.insert(1, kind)
        if asked < min(len(jobs), done + AHEAD):
            jobs[asked].ask()
            asked += 1
        time.sleep(0.5)
    return done_to


@dataclass
class Audit:
    """What GitHub shows and the model has billed, against what was asked for."""

    job: Job
    runs: list[RunRow]
    recorded: dict[int, float]  # when each round was
    charged: float
    model: Model

    def pulls(self) -> list[Any]:
        branch = f"tenet/{self.job.name}"
        return [pull for pull in self.job.repo.pulls if pull.head.partition("--")[0] == branch]

    def answers(self) -> list[Any]:
        if self.job.issue:
            return list(self.job.issue.comments)
        return [c for c in self.job.repo.check_runs if c["name"] == f"Tenet / {self.job.name}"]

    def lost(self) -> str:
        job, pulls, result = self.job, self.pulls(), self.runs and self.runs[0].result
        if not result:
            return "it never ended"
        kept = sum(round["verdict"] == "kept" for round in result["rounds"])
        if result["stop_reason"] not in ("rounds", "budget") or (kept < ROUNDS and not job.greedy):
            return f"it ended with {kept} kept, as {result['stop_reason']}: {result['message']}"
        if not self.answers() or (job.issue and "tenet/in-progress" in job.issue.labels):
            return "the asker was not told"
        if kept and not (pulls and pulls[0].comments):
            return "no pull request with a scorecard"
        if kept and job.repo.read(job.name, pulls[0].head) != f"{1 + kept}\n":
            return "its pull request lacks a kept round"
        return ""

    def duplicated(self) -> str:
        cards = [comment for pull in self.pulls() for comment in pull.comments]
        made = {"runs": self.runs, "pulls": self.pulls(), "scorecards": cards}
        twice = [name for name, all in (made | {"answers": self.answers()}).items() if all[1:]]
        for number, at in self.recorded.items():
            if self.model.asked.get((self.job.name, number), 0) > at:
                twice.append(f"round {number}")
        return ", ".join(twice)

    def over_budget(self) -> str:
        billed = self.model.bill[self.job.name]
        fine = billed - 1e-6 <= self.charged <= self.job.budget + 1e-6
        return "" if fine else f"billed {billed}, charged {self.charged}, of {self.job.budget}"


def audits(store: Store, jobs: list[Job], model: Model) -> list[Audit]:
    found = []
    with store.read() as session:
        for job in jobs:
            runs = list(session.scalars(select(RunRow).filter_by(agent=job.name)))
            rounds = select(RoundRow.number, RoundRow.created_at).join(RunRow)
            recorded = dict(session.execute(rounds.filter_by(agent=job.name)).all())
            charged = sum(ledger.spent_by(session, run.id) for run in runs)
            found.append(Audit(job, runs, recorded, charged, model))
    return found


def faults(found: list[Audit], cluster: Cluster, secrets: list[str]) -> dict[str, list[str]]:
    kinds = {
        kind: [f"{each.job.name}: {why}" for each in found if (why := getattr(each, kind)())]
        for kind in ("lost", "duplicated", "over_budget")
    }
    if (month := sum(each.charged for each in found if each.job.home == 0)) > MONTH_USD + 1e-6:
        kinds["over_budget"].append(f"the first repository's month: {month}")
    log = cluster.log()
    leaked = [f"{secret[:6]}..." for secret in secrets if secret in log]
    return kinds | {"stray": list(cluster.strays.values()), "secrets_logged": leaked}


def trial(options: argparse.Namespace, folder: Path) -> dict[str, Any]:
    jobs, began = plan(options, random.Random(options.seed)), time.monotonic()
    with Postgres() as postgres, FakeGitHub() as github, Model(jobs, options.seed) as model:
        create(github, jobs)
        github.faults.fail_randomly(FAILING, options.seed)
        env = {"DATABASE_URL": postgres.database(), "TENET_CONCURRENT_RUNS": "2"}
        with Cluster(folder, github.env | model.env | env) as cluster:
            github.webhook_url, store = f"{cluster.url}/webhook", Store(env["DATABASE_URL"])
            done_to = torment(cluster, store, jobs, options)
        found = audits(store, jobs, model)
        secrets = [PASSWORD, model.key, github.app.webhook_secret, *github.tokens]
        wanted = [d for d in github.deliveries if d.action in ("tenet-run", "labeled")]
        return faults(found, cluster, secrets) | {
            "ended": Counter((r.result or {}).get("stop_reason") for a in found for r in a.runs),
            "pull_requests": sum(len(each.pulls()) for each in found),
            "pauses": done_to.pop("pause", 0),
            "kills": done_to,
            "github_calls": [github.faults.injected, len(github.requests)],
            "model_calls": [model.failed, len(model.requests)],
            "missed_deliveries": sum(not 200 <= (d.status or 0) < 300 for d in wanted),
            "seconds": round(time.monotonic() - began),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"runs": 200, "repositories": 20, "kills": 108, "pauses": 2, "seed": 1}
    for name, default in (defaults | {"seconds": 1800}).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    folder = Path(tempfile.mkdtemp(prefix="tenet-faults-"))
    report = trial(parser.parse_args(), folder)
    print(json.dumps(report, indent=1))
    if any(report[k] for k in ("lost", "duplicated", "over_budget", "stray", "secrets_logged")):
        sys.exit(f"The logs are in {folder}")
    remove_tree(folder)


if __name__ == "__main__":
    main()
