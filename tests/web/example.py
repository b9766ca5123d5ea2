"""An invented history, for the tests of the pages and for their screenshots."""

import random
import time
from functools import cache
from statistics import fmean

from tenet.config.load import AgentFiles
from tenet.night import nights
from tenet.night.learning.feedback import follow_offers
from tenet.night.learning.mining import mine_runs
from tenet.night.report import tonight
from tenet.records import Finding, GuardReport, Plan, Request, Result, Review, Round
from tenet.store import ledger, offers, runs
from tenet.store.queue import outbox, tickets
from tenet.store.tables import ChargeRow, OutboxRow, RoundRow, RunRow, RunStatus, TicketRow

DAY = 86_400
# The metric, its direction, where it starts, the size of a gain, its noise, and the agent's ideas.
AGENTS = {
    "cli-speed": ("p90_ms", "minimize", 412, 6, 2, (
        "Import the YAML parser only when a config is read", "Cache the plugin index between starts",
        "Replace the glob walk with one scandir", "Compile the route patterns once",
        "Skip the update check for --help")),
    "test-coverage": ("coverage", "maximize", 61.4, 0.5, 0, (
        "Test retries after a rate limit", "Cover the CSV export's quoting", "Test expired sessions",
        "Cover the empty basket at checkout", "Test the webhook's signature check")),
    "code-quality": ("findings", "minimize", 184, 3, 0, (
        "Annotate the billing module", "Remove unreachable branches from the parser",
        "Narrow three broad excepts", "Split the report builder", "Close files that tests leave open")),
    "onboarding-success": ("steps_passing", "maximize", 9, 0, 0, (
        "Name the Python version in the README", "Add the missing migration step",
        "Correct the seed command", "Mention the .env file", "Pin the database image")),
}  # fmt: skip
FILES = {
    f".tenet/agents/{name}.toml": f'[agent]\nmetric = "{metric}"\ndirection = "{direction}"\n[eval]\ncommand = "make {name}"\n'
    for name, (metric, direction, *_) in AGENTS.items()
}
DIFF = """\
diff --git a/widgets/config.py b/widgets/config.py
--- a/widgets/config.py
+++ b/widgets/config.py
@@ -1,7 +1,7 @@
 from pathlib import Path
-import yaml


 def load(path: Path) -> dict:
+    import yaml  # 38 ms, and most commands read no config
     return yaml.safe_load(path.read_text())
""".replace("\n\n\n", "\n \n \n")
CALL = {"type": "tool_use", "name": "bash", "input": {"command": "python -X importtime -m widgets"}}
TRANSCRIPT = [
    {"role": "user", "content": [{"type": "text", "text": "Lower p90_ms with one focused change."}]},
    {"role": "assistant", "content": [{"type": "text", "text": "First, what is imported."}, CALL]},
    {"role": "user", "content": [{"type": "tool_result", "content": "38104 | yaml\n 9120 | click"}]},
]  # fmt: skip
STALLED = Finding(pattern="stalled", text="Two rounds in a row were reverted. Try another part.")


@cache
def agent(name):
    return AgentFiles({path: text.encode() for path, text in FILES.items()}).load(name).agent


def fill(store, repository_id, count):
    """So many nights, as the nightly loop would have left them."""
    with store.write() as session:
        for offer in offers.find(session, repository_id, offers.LIVE):
            offers.amend(session, offer, state=offers.OfferState.MERGED)
        follow_offers(session, repository_id)
        night = tonight(session, repository_id, list(map(agent, AGENTS)))
        ids = dict(zip(AGENTS, add_history(session, repository_id, count), strict=True))
        for planned in night.planned_runs:
            planned.run_id = ids[planned.candidate.name]
        night.deadline = time.time()
        nights.save(session, nights.add(session, repository_id, night.order, queued=False), night)
        mine_runs(session, repository_id)
        for _ in range(1 + count // 25):  # it looks at 100 runs at a time
            follow_offers(session, repository_id)
        for cap in ledger.month_caps(session, repository_id, time.time()):
            session.execute(ledger.ADD, {"scope": cap.scope, "usd": 2.7 * count})


def add_history(session, repository_id, count, seed=3):
    """Returns the ids of the last night's runs."""
    dice, scores = random.Random(seed), {name: told[2] for name, told in AGENTS.items()}
    for night in range(count):
        at, ids = time.time() - (count - night - 0.6) * DAY, []
        for name in AGENTS:
            rounds = list(_rounds(dice, name, scores[name]))
            scores[name] = next((r.after for r in rounds[::-1] if r.commit), scores[name])
            ids.append(add_run(session, repository_id, name, rounds, at))
            waits = "small" if name == "test-coverage" else "open"
            if any(round.kept for round in rounds):
                offer(session, ids[-1], "merged" if night < count - 1 else waits)
    return ids


def offer(session, run_id, state, id=None, refusal=""):
    """What publishing leaves of a run's gain. Its pull request's number is 100 above its own."""
    run, pushed = session.get_one(RunRow, run_id), state not in ("small", "ready", "withdrawn")
    number = 100 + run_id if pushed and not refusal else None
    if pushed:
        url = f"https://github.com/acme/widgets/pull/{number}" if number else ""
        key, sent = f"pull:run-{run_id}", {"remote_id": number, "url": url}
        session.add(OutboxRow(repository_id=run.repository_id, key=key, kind="PullRequest", payload={"body": "." * 4000}, **sent))  # fmt: skip
        outbox.find(session, run.repository_id, key).close(refusal)
    made = offers.Offer(
        id=id, agent=run.agent, branch=f"tenet/{run.agent}", state=state, run_id=run_id, base="", head="",
        tip="c41e08bd" * 5 * pushed, number=None if state == "open" else number, scheduled=True,
    )  # fmt: skip
    offers.save(session, run.repository_id, made)


def add_ended(session, repository_id, request, problem="", **result):
    """A run of the service that ended before it had a plan."""
    id = queue(session, repository_id, request)
    session.get_one(TicketRow, id).close(problem)
    runs.abandon(session, id, problem)
    amend_result(session, id, **result)
    return id


def amend_result(session, run_id, **changes):
    run = session.get_one(RunRow, run_id)
    run.result = run.result | changes


def add_troubles(session, repository_id):
    """A build that waits for an answer, and a run that failed."""
    build = Request(agent="issue-41", issue=41, from_spec=True, sender="alice")
    questions = ["Should an expired coupon be refused, or ignored with a warning?"]
    add_ended(session, repository_id, build, stop_reason="gave_up", questions=questions)
    problem = "The guard `pytest -q` fails on the base: it exited with status 2."
    add_ended(session, repository_id, Request(agent="onboarding-success", sender="alice"), problem)


def queue(session, repository_id, request):
    id = tickets.add(session, repository_id, request, None)
    session.get_one(TicketRow, id).reply_to = {"name": f"run-{id}"}
    return id


def add_run(session, repository_id, name, rounds, at=None, diff=DIFF, transcript=TRANSCRIPT):
    at, kept, table = at or time.time(), [r for r in rounds if r.commit], agent(name).agent
    base, head, branch = "9f3c2a71" * 5, "c41e08bd" * 5, f"tenet/{name}"
    row = session.get_one(RunRow, queue(session, repository_id, Request(agent=name)))
    session.get_one(TicketRow, row.id).close()
    row.created_at, row.finished_at, row.status = at, at + 540, RunStatus.FINISHED
    row.plan = Plan(
        agent=agent(name), rounds=len(rounds), budget_usd=5, task="", base=base, base_branch="main",
        start=base, eval_commit=base, branch=branch, branch_tip=None,
    ).model_dump(mode="json")  # fmt: skip
    evidence = {
        "branch": branch,
        "guards": (GuardReport(command="pytest -q", summary="412 passed"),),
        "review": Review(reviewed=True),
    }
    cost = sum(r.cost_usd for r in rounds)
    row.result = Result(
        agent=name, metric=table.metric, direction=table.direction, stop_reason="rounds", base=base,
        head=head, baseline=rounds[0].before, final=kept[-1].after if kept else rounds[0].before,
        cost_usd=cost, rounds=rounds, **evidence if kept else {},
    ).model_dump(mode="json")  # fmt: skip
    session.add(ChargeRow(run_id=row.id, model="claude-sonnet-5-6", usd=cost, created_at=at))
    for each in rounds:
        stored = {"record": each.model_dump(mode="json"), "diff": diff, "transcript": transcript}
        session.add(RoundRow(run_id=row.id, number=each.number, created_at=at, **stored))
    return row.id


def _rounds(dice, name, score):
    *_, step, noise, ideas = AGENTS[name]
    reverts = 0
    for number, idea in enumerate(ideas, 1):
        kept = bool(step) and dice.random() < (0.8 if number == 1 else 0.35)
        gain = (step or 1) * (dice.uniform(0.6, 1.5) if kept else -dice.uniform(0, 1.2))
        after = round(score + agent(name).sign * gain, 1 if noise or 0 < step < 1 else None)
        sides = [
            [round(dice.gauss(s, noise), 1) for _ in range(12 * bool(noise))]
            for s in (score, after)
        ]
        reverts = 0 if kept else reverts + 1
        change = noise and round(fmean(sides[1]) - fmean(sides[0]), 1)
        yield Round(
            number=number, task=idea, verdict="kept" if kept else "reverted", before=score, after=after,
            reason="better, and the guards pass" if kept else "no better than before",
            before_samples=sides[0], after_samples=sides[1], files=("widgets/config.py",),
            interval=(change - 2.5, change + 2.5) if noise else None, findings=[STALLED] * (reverts == 2),
            commit=f"{dice.getrandbits(160):040x}" if kept else None, turns=dice.randint(4, 11),
            cost_usd=round(dice.uniform(0.05, 0.22), 2), seconds=dice.uniform(50, 150),
        )  # fmt: skip
        score = after if kept else score
