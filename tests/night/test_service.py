"""A night in the service, from the dispatch or the schedule to the dashboard."""

import json
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from tenet.service.queues import CLEAR_BATCHES
from tenet.store import preferences
from tenet.store.database import Store
from tests.run.build import feature
from tests.service.harness import AGENT, Served, project, until
from tests.standins.anthropic import FakeAnthropic, bash, say, structured
from tests.standins.github import FakeGitHub
from tests.standins.linear import FakeLinear

OFF = '[night]\nschedule = "off"\n'


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with FakeGitHub() as github, FakeAnthropic() as claude, FakeLinear() as linear:
        config = '[night]\nschedule = "0 3 29 2 *"\ntimezone = "europe/berlin"\n'
        github.create_repo("acme/agents", project() | {".tenet/config.toml": config})
        files = feature.PROJECT | {"pytest.ini": ""}
        files[".tenet/config.toml"] += '[night]\nlinear_label = "Tenet"\n'
        github.create_repo("acme/backlog", files)
        github.create_repo("acme/batched", {"points": "1\n"})
        github.create_repo("acme/asking", project() | {".tenet/config.toml": OFF})
        github.deliveries.clear()  # or Tenet would fetch the installation, and onboard it
        secrets = json.dumps({"acme/backlog": {"LINEAR_API_KEY": linear.key}})
        env = claude.env | {"TENET_LINEAR_URL": linear.url, "TENET_REPOSITORY_SECRETS": secrets}
        env["TENET_CONCURRENT_RUNS"] = "1"
        with Served(github, tmp_path_factory.mktemp("night"), **env) as served:
            yield served.hold_timers(), claude, linear
            assert "Traceback" not in served.log


def sql(served, statement):
    with closing(sqlite3.connect(served.home / "tenet.db", timeout=60)) as database, database:
        return database.execute(statement).fetchall()


def settle(served):
    tables = ("deliveries", "nights", "tickets", "outbox")
    owed = " UNION ".join(f"SELECT 1 FROM {table} WHERE due_at >= 0" for table in tables)
    until(lambda: not sql(served, owed), 200)


def test_a_missed_night_is_made_up_and_one_dashboard_follows_the_pull_request(world):
    served, repo = world[0], world[0].github.find_repo("acme/agents")
    # The repository without agent files has no schedule.
    assert until(lambda: sql(served, "SELECT cron, zone FROM schedules")) == [
        ("0 3 29 2 *", "Europe/Berlin")
    ]
    repo.push({".tenet/agents/typo.toml": AGENT.replace("guards", "gaurds")})
    sql(served, "UPDATE schedules SET next_at = 0")
    until(lambda: sql(served, "SELECT 1 FROM nights"))
    settle(served)

    [pull], [dashboard] = repo.pulls, repo.issues
    assert (
        f"- #{pull.number} from `points`" in dashboard.body
        and "Did you mean guards?" in dashboard.body
    )
    assert "Keep rate: 100% (1 of 1 rounds)" in dashboard.body and "failed" not in dashboard.body
    assert "tuples" not in dashboard.body

    pull.close()
    settle(served)
    assert sql(served, "SELECT record ->> 'fate' FROM tuples") == [("closed",)]
    repo.push({"coder.sh": "echo 0 > points"})
    repo.delete_branch(pull.head)
    repo.dispatch("Tenet-Swarm", {"rounds": "2"})
    settle(served)
    assert (repo.issues, len(repo.check_runs)) == ([dashboard], 1)
    assert "to review" not in dashboard.body and "night:** typo can't start" in dashboard.body
    assert "| points | 3 | 1 | no | 0 |" in dashboard.body

    with Store(f"sqlite:///{served.home}/tenet.db").write() as session:
        [(id,)] = sql(served, "SELECT repository_id FROM schedules")
        preferences.save_repository(session, id, "alice", paused=True)
    repo.dispatch("tenet-nightly")
    settle(served)
    assert "could not go on" in dashboard.body and "paused" in dashboard.body


def test_the_backlog_is_built_by_priority_and_linear_hears_of_its_pull_request(world):
    served, claude, linear = world
    repo = served.github.find_repo("acme/backlog")
    repo.grant("triager", "triage")
    later = repo.open_issue("Something vague", "As labelled", by="visitor")
    later.label("tenet/backlog", "P2")
    later.body = "Edited by its author"
    repo.open_issue("Unasked").label("tenet/backlog", by="triager")
    linear.add("Double and halve", feature.SPEC, ["tenet"], priority=1)
    claude.on("<diff-", structured(findings=[]))
    claude.script(
        feature.writes(),
        feature.builds({"calc/double.py": feature.DOUBLE}),
        feature.builds({"calc/halve.py": feature.HALVE}),
        feature.call("ask", questions=["What exactly?"]),
    )
    repo.dispatch("tenet-nightly")
    settle(served)

    [pull], [comment], asked = repo.pulls, linear.comments, json.dumps(claude.requests[-1])
    assert f"/pull/{pull.number}" in comment["body"]
    assert not any(request.get("stream") for request in claude.requests)  # all were batched
    assert pull.draft  # nobody knows whether its author has write access
    assert (
        "tenet/needs-context" in later.labels
        and "As labelled" in asked
        and "Edited by" not in asked
    )
    assert "not added by someone with write access" in repo.issues[-1].body
    assert f"#{later.number} **waits for your answer** there: What exactly?" in repo.issues[-1].body

    before = len(claude.requests)
    repo.dispatch("tenet-nightly")
    settle(served)
    assert (len(claude.requests), linear.comments) == (before, [comment])


def test_a_night_that_waits_for_a_batch_holds_up_nobody_and_outlives_its_worker(world):
    served, claude, _ = world
    by_claude = {".tenet/agents/points.toml": AGENT.partition("[coder]")[0]}
    repo, other = (served.github.find_repo(f"acme/{name}") for name in ("batched", "asking"))
    repo.push(by_claude | {".tenet/config.toml": OFF})
    batches, before = claude.batches, claude.batches.created

    def first_turn(_):
        batches.held = True
        return bash("echo 2 > points; date +%N")

    claude.on("<diff-", structured(findings=[])).script(first_turn, say("Add a point"))
    repo.dispatch("tenet-nightly")
    until(lambda: sql(served, f"SELECT 1 FROM journal WHERE batch_id = 'msgbatch_{before + 2}'"))
    other.open_issue("More points").label("tenet/agent:points")
    until(lambda: other.pulls)
    waiting = "SELECT holder FROM leases l JOIN repositories r ON r.id = l.repository_id"
    [(holder,)] = sql(served, f"{waiting} WHERE name = 'acme/batched' AND agent = 'points'")
    os.kill(int(holder.rpartition(":")[2]), signal.SIGKILL)
    batches.held = False
    settle(served)

    [pull] = repo.pulls
    assert (batches.created - before, batches.stored) == (3, {})  # two turns and the review
    assert "batches saved $" in pull.body + "".join(comment.body for comment in pull.comments)
    served.queues.enqueue(CLEAR_BATCHES)
    until(lambda: not sql(served, "SELECT 1 FROM journal"))


def test_ignored_history_is_imported_into_the_service(world, repo):
    served, line = world[0], {"title": "Cache it", "score_delta": 1, "agent_id": "imported"}
    repo.write({".tenet/journal/main.jsonl": json.dumps(line)})
    ran = repo.tenet("tuples", "import", "--repo", "Acme/Agents", TENET_HOME=str(served.home))
    query = "SELECT name FROM tuples JOIN repositories r ON r.id = repository_id WHERE agent = 'imported'"
    assert "1 new tuples" in ran.stdout and sql(served, query) == [("acme/agents",)]
