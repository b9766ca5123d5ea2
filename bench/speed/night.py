"""A night of five agents by five rounds, with a simulated wait for each answer of the model."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import quantiles
from typing import Any

from tests.standins.anthropic import FakeAnthropic, Reply, bash, call, structured, text_of
from tests.support.repo import Repo

from .figures import Figure, Trial

AGENTS, ROUNDS, LATENCY = 5, 5, 1.0
STEP = 10_000  # each round gains this much, so the rest of a timing score is its fixed work's time
WORK = "for ((n = 0; n < 5000; n++)); do :; done"
TIMED = f"""began=${{EPOCHREALTIME/./}}; {WORK}
echo $(($(cat src/part0) + (${{EPOCHREALTIME/./}} - began) / 100))"""


def measure(trial: Trial) -> Iterator[Figure]:
    agents = AGENTS * trial.scale
    together, timed = _night(trial.folder / "together", agents)
    in_turn, alone = _night(trial.folder / "in-turn", agents, TENET_CONCURRENT_RUNS="1")
    name = f"{agents} agents by {ROUNDS} rounds, {LATENCY:g} s an answer"
    yield Figure(name, together, "s", in_turn, "one after another", most=1 / 3)
    for name, at in (("median", 4), ("90th percentile", 8)):
        value, baseline = (quantiles(samples, n=10)[at] for samples in (timed, alone))
        yield Figure(f"  its timing eval, {name}", value, "ms", baseline, "one after another")


def _answer(body: dict[str, Any]) -> Reply:
    if not body.get("tools"):
        return structured(findings=[])
    if len(body["messages"]) > 1:
        return call("try_eval", submit="Take a step")
    path = re.findall(r"Lower (src/part\d+)", text_of(body))[0]
    return bash(f"{WORK}; echo $(($(cat {path}) - {STEP})) > {path}")


def _night(folder: Path, agents: int, **env: str) -> tuple[float, list[float]]:
    """Its seconds, and the milliseconds of each sample of the timing eval."""
    repo, paths = Repo(folder, folder / "home"), [f"src/part{n}" for n in range(agents)]
    repo.commit(dict.fromkeys(paths, f"{50 * STEP}\n") | {"eval/time.sh": TIMED})
    for number, path in enumerate(paths):
        plain = {"script": None, "command": f"{WORK}; cat {path}"}
        repo.agent(
            name=f"agent-{number}",
            agent={"direction": "minimize", "rounds": ROUNDS, "description": f"Lower {path}"},
            eval=plain if number else {"script": "eval/time.sh", "timing": True},
            constraints={"files_in_scope": [path]},
        )
    repo.tenet("--help")  # starts the server that forks the command
    with FakeAnthropic(LATENCY).always(_answer) as claude:
        began = time.perf_counter()
        ran = repo.tenet("nightly", "--json", "--budget", "1000", **claude.env, **env)
        seconds = time.perf_counter() - began
    rounds = [round for run in ran.json["runs"] for round in run["rounds"]]
    assert [round["verdict"] for round in rounds] == ["kept"] * agents * ROUNDS, ran.text
    samples = [s for round in rounds for s in (*round["before_samples"], *round["after_samples"])]
    return seconds, [sample % STEP / 10 for sample in samples if sample % STEP]
