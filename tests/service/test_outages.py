"""Outages, crashes and lost deliveries, always on PostgreSQL."""

import json
import shutil
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tenet.service.queues import Lane, catch_up_now
from tests.run.build.feature import PROJECT
from tests.service.harness import ADD_ONE, AGENT, Served, alive, project, until
from tests.service.test_scenarios import (  # noqa: F401 (so that it runs on PostgreSQL too)
    test_a_dispatch_ends_in_one_pull_request_that_later_runs_extend,
)
from tests.standins.anthropic import FakeAnthropic, bash, call, http_error, say, structured
from tests.standins.github import FakeGitHub
from tests.support.postgres import PASSWORD

BY_CLAUDE = AGENT.partition("[coder]")[0]
# The test ends each sleep and each wait, so nothing depends on how long anything takes.
SLOW_GUARD = BY_CLAUDE.replace("test -s points", "[ $(cat points) = 1 ] || sleep 986; true")
SLOW_SECOND_ROUND = f"[ $TENET_ROUND = 2 ] && sleep 985; {ADD_ONE}"
LEFT_BEHIND = "repositories/old/scratch/of-a-dead-run"
LONG_OUTAGE = http_error(529, "Overloaded", retry_after=3000)
WAITING = "due_at IS NOT NULL AND problem LIKE '%Overloaded%' AND attempts = 0"


@pytest.fixture(scope="module")
def claude():
    with FakeAnthropic() as fake:
        yield fake


@pytest.fixture(scope="module")
def shared(tmp_path_factory, claude, postgres):
    env = claude.env | {"DATABASE_URL": postgres.database(), "TENET_CONCURRENT_RUNS": "1"}
    ((home := tmp_path_factory.mktemp("o")) / LEFT_BEHIND).mkdir(parents=True)
    with FakeGitHub() as github, Served(github, home, **env) as it:
        yield it.hold_timers()


def end_the_outage(served):
    until(lambda: served.sql(f"SELECT 1 FROM tickets WHERE {WAITING}"))
    served.sql(f"UPDATE tickets SET due_at = 1, problem = '' WHERE {WAITING}")


def sleeper(served, seconds):
    return until(lambda: served.running("sleep", seconds))[0]


def until_gone(process):
    until(lambda: not alive(process))


def wake(process):
    process.kill()
    until_gone(process)


def kill_its_worker(served, process):
    [run] = [p for p in process.parents() if p.parent() in served.process.children()]
    run.kill()
    until_gone(process)


def test_outages_and_a_kill_cost_no_round_and_hold_no_worker(served, create, claude, settle):
    repo = create(project(agent=SLOW_GUARD))
    claude.script(LONG_OUTAGE, bash(ADD_ONE), say("Add a point"))
    claude.on("<diff-", LONG_OUTAGE, structured(findings=[]))
    delivery = repo.dispatch("tenet-run", {"agent": "points"})
    until(lambda: served.sql(f"SELECT 1 FROM tickets WHERE {WAITING}"))
    repo.dispatch("tenet-run", {"agent": "absent"})
    served.github.wait_for(lambda: repo.check_runs)  # by the only run worker

    end_the_outage(served)
    kill_its_worker(served, sleeper(served, "986"))  # while the round is judged
    for _ in ("the round's guard", "the confirmation's"):
        wake(sleeper(served, "986"))
    end_the_outage(served)  # the review's
    wake(sleeper(served, "986"))  # the resumed run confirms again
    settle()

    [pull] = repo.pulls
    assert "1 of 1 kept" in pull.comments[0].body and not pull.draft
    assert len(claude.requests) == 5
    lines = [json.loads(line) for line in served.log.splitlines() if line.startswith("{")]
    waits = [line for line in lines if "Overloaded" in line["message"]]
    assert [(line["delivery"], line["run"] > 0) for line in waits] == [(delivery.guid, True)] * 2
    assert not any(secret in served.log for secret in (PASSWORD, claude.key, *served.github.tokens))

    with urllib.request.urlopen(f"{served.url}/metrics") as answer:
        text = answer.read().decode()
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    figures = {(s.name, *s.labels.values()): s.value for s in samples}
    assert figures["tenet_recent_runs", "error"] == figures["tenet_up", "database"] == 1
    assert figures["tenet_month_spent_usd",] > 0 and "acme" not in text


def test_the_check_writer_waits_out_an_outage_and_a_spend_cap_ends_it(
    served, create, claude, settle
):
    issue = create(PROJECT).open_issue("Something")
    claude.script(LONG_OUTAGE, call("ask", questions=["What?"]))
    issue.label("tenet/build")
    end_the_outage(served)
    settle()
    assert "tenet/needs-context" in issue.labels

    claude.script(http_error(429, error_code="enforced_spend_limit_reached"))
    issue.comment("That.")
    settle()
    assert "raise its spend limit" in issue.comments[-1].body


def test_a_run_moves_to_another_machine_after_a_force_push(served, create, settle):
    repo = create(project(SLOW_SECOND_ROUND))
    clean = repo.sha()
    leak = repo.push({"leak": "a password"})
    repo.dispatch("tenet-run", {"agent": "points", "rounds": 2})
    sleeping = sleeper(served, "985")
    with repo.github.changed:
        repo.move("main", clean, "alice")
    shutil.rmtree(served.home / f"repositories/github-{repo.id}/mirror.git")
    kill_its_worker(served, sleeping)
    sleeper(served, "985").kill()
    settle()

    [pull] = repo.pulls
    assert repo.read("points", pull.head) == "3\n" and "was rewritten" in pull.comments[0].body
    assert leak not in repo.git("rev-list", pull.head)


def test_a_run_that_kills_its_worker_every_time_is_given_up(served, create, settle):
    issue = create(project("sleep 984")).open_issue("Try", labels=["tenet/agent:points"])
    sleeping = sleeper(served, "984")
    served.sql("UPDATE tickets SET attempts = 5 WHERE due_at IS NOT NULL")
    kill_its_worker(served, sleeping)
    settle()
    assert "its worker died each time" in issue.comments[0].body
    assert issue.labels == ["tenet/agent:points"]


def test_a_busy_repository_waits_behind_a_quiet_one(served, github, create, settle):
    busy, quiet = create(project("sleep 983")), github.create_repo("acme/quiet", project())
    busy.dispatch("tenet-run", {"agent": "points"})
    sleeping = sleeper(served, "983")
    for repo, agent in ((busy, "second"), (quiet, "third")):
        repo.dispatch("tenet-run", {"agent": agent})
    until(lambda: served.queues.length(Lane.RUNS) == 2)
    sleeping.kill()
    settle()
    assert served.log.index("running third") < served.log.index("running second")


def test_a_worker_sweeps_its_own_disk(served):
    assert until(lambda: not (served.home / LEFT_BEHIND).exists())


def test_failed_and_lost_deliveries_are_made_up_once(served, github, create, settle):
    repo, url = create(project()), github.webhook_url
    github.webhook_url = None
    missed = repo.dispatch("tenet-run", {"agent": "absent"})
    for _ in range(100):  # which puts it on the second page
        github.send("star", {})
    catch_up_now(served.queues)
    github.wait_for(lambda: repo.check_runs)

    github.faults.fail("GET /app/hook/deliveries", times=1e9)
    issue = repo.open_issue("More", labels=["tenet/agent:points"])
    late = github.deliveries[-1]
    catch_up_now(served.queues)
    [pull] = github.wait_for(lambda: repo.pulls)
    settle()
    pull.merge()
    catch_up_now(served.queues)
    github.wait_for(lambda: "tenet/done" in issue.labels)

    github.webhook_url = url
    assert (github.redeliver(missed).status, github.redeliver(late).status) == (200, 202)
    settle()
    assert (len(issue.comments), repo.pulls) == (1, [pull])
