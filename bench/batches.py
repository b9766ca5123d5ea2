"""What a night costs with Message Batches, and when it delivers, on a simulated clock.

    .venv/bin/python -m bench.batches

Tenet's own conversation, ledger, planner and batching talk to the stand-in, with prompts and
answers of the sizes in cost_tokens.toml. No model answers and no code is judged: every round
counts as kept.
"""

import tempfile
import time
import tomllib
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tenet.judge.review import Findings
from tenet.model import batch
from tenet.model.conversation import Conversation, End, Finish, Tool
from tenet.records import Round
from tenet.stop import Overdue
from tenet.store.database import Store
from tenet.workspace.sandbox.cpu import working_time
from tests.standins import anthropic_rules
from tests.standins.anthropic import FakeAnthropic, bash, structured
from tests.support.clock import simulated_clock
from tests.support.night_run import NightRun

TRIALS = tomllib.loads(Path(__file__).with_name("cost_tokens.toml").read_text())
COLUMNS = "| Latency | Deadline | Rounds | In batches | Cost | Of the plain loop | Delivered |"
ROUNDS = 5
LIVE_SECONDS, JUDGE_SECONDS = 20, 60  # assumed, for a live answer and for a verdict
TOKEN = "~~~~"  # the stand-in counts nothing else here, so that its counts are the recorded ones
TOOL_TOKENS = 350  # which it adds to a request that has tools


class Scenario(NamedTuple):
    latency: int | None  # minutes; None is `batch = false`
    deadline: int = 60
    cache_hits: bool = True


class Played(NamedTuple):
    rounds: int
    batched: int
    requests: int
    usd: float
    minutes: float


SCENARIOS = [
    Scenario(None),
    Scenario(2),
    Scenario(2, cache_hits=False),
    Scenario(20),
    Scenario(120),
    Scenario(20, deadline=480),
    Scenario(120, deadline=480),
]


def taking_time(reply):
    return lambda body: time.sleep(LIVE_SECONDS if body.get("stream") else 0) or reply


def play_round(run, claude, model, turns, number):
    """No two rounds share a prompt, though real ones share the instructions."""
    claude.script(*(taking_time(bash("work").costing(written)) for _, written in turns))
    outputs = (TOKEN * read for read, _ in turns[1:])

    def work(_):
        if output := next(outputs, None):
            return output
        time.sleep(JUDGE_SECONDS)
        raise Finish("Done")

    began, spent, saved = working_time(), run.ledger.spent(), run.ledger.saved()
    tools = [Tool({"type": "bash_20250124", "name": "bash"}, work, timed=False)]
    brief = f"Round {number} {TOKEN * (turns[0][0] - TOOL_TOKENS)}"
    end = Conversation(model, "", brief, "", tools, 15, model.deadline_in(300)).run()
    assert end.kind is End.FINISHED, end
    costs = {"cost_usd": run.ledger.spent() - spent, "saved_usd": run.ledger.saved() - saved}
    facts = {"task": "", "verdict": "kept", "reason": "", "before": number, "after": number + 1}
    seconds = working_time() - began
    run.log.add(
        Round(number=number, turns=len(turns), seconds=seconds, **facts, **costs), None, "", []
    )


def play(task, scenario, store, name):
    with FakeAnthropic() as claude, simulated_clock():
        batches, began, played = claude.batches, time.time(), 0
        batches.latency, batches.cache_hits = 60 * (scenario.latency or 0), scenario.cache_hits
        table = {"batch": scenario.latency is not None, "deadline_minutes": scenario.deadline}
        run = NightRun(store, claude, name, ROUNDS, **table)
        model = run.model()
        try:
            while run.guidance.rounds_allowed(played):
                play_round(run, claude, model, task["turns"], played + 1)
                played += time.time() < run.deadline  # a round under way then is dropped
        except Overdue:
            pass
        time.sleep(JUDGE_SECONDS)  # the confirmation
        read, written = (played * tokens for tokens in task["review"])
        claude.script(taking_time(structured(findings=[]).costing(written)))
        assert run.model("claude-haiku-5-5").parse("Review.", TOKEN * read, Findings)
        assert not batches.stored
        batched = sum(not body.get("stream") for body in claude.requests)
        minutes = (time.time() - began) / 60
        return Played(played, batched, len(claude.requests), run.ledger.spent(), minutes)


def report(trial, scenario, store):
    """The agents of a night run side by side, so it delivers its last gain with the slowest."""
    tasks = TRIALS[trial]
    # Tenet looks every 10 s. Looking less often at slow batches keeps the simulation short.
    with patch.object(
        batch, "LONGEST_PAUSE", max(batch.LONGEST_PAUSE, 3 * (scenario.latency or 0))
    ):
        runs = [play(task, scenario, store, f"{name} {scenario}") for name, task in tasks.items()]
    total = Played(*map(sum, zip(*runs, strict=True)))
    plain = sum(task["plain_usd"] for task in tasks.values()) / len(tasks)
    latency = f"{scenario.latency} min" if scenario.latency else "Live"
    cells = [
        latency if scenario.cache_hits else f"{latency}, no cache hit",
        f"{scenario.deadline} min",
        f"{total.rounds} of {ROUNDS * len(runs)}",
        f"{total.batched} of {total.requests}",
        f"${total.usd:.3f}",
        f"{total.usd / total.rounds / plain:.0%}",
        f"{max(run.minutes for run in runs):.0f} min",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def count_tokens(block):
    return str(block).count(TOKEN)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(anthropic_rules, "tokens", count_tokens),
    ):
        store = Store(f"sqlite:///{folder}/tenet.db")
        for trial in TRIALS:
            print(f"\nThe {trial} trial's tokens")
            print(COLUMNS)
            for scenario in SCENARIOS:
                report(trial, scenario, store)


if __name__ == "__main__":
    main()
