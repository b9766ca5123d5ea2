"""`tenet nightly`, `swarm`, `scorecard` and `tuples`, as a developer uses them."""

import json
import re
import signal
import sqlite3
from contextlib import closing

from tenet.store import repositories
from tenet.store.database import Store
from tests.service.harness import until
from tests.standins.anthropic import bash, say, structured
from tests.support.cli import Started

UP = "echo $(($(cat src/value.txt) + 1)) > src/value.txt; echo Raise it at nice $(nice)"
DOWN = "echo 0 > src/value.txt; echo Lower it"


def agent(repo, name, command, rounds=2, **tables):
    tables["agent"] = {"rounds": rounds} | tables.get("agent", {})
    return repo.agent(name=name, coder={"command": command}, **tables)


def night(repo, *args, status=0, **env):
    ran = repo.tenet(*(args or ["nightly"]), "--json", **env)
    assert ran.status == status, ran.text
    return ran.json


def by_agent(report, key="runs"):
    return {item.get("agent") or item["name"]: item for item in report[key]}


def test_a_swarm_moves_its_rounds_to_the_agent_that_gains(counter):
    # Without the pause, "bad" can play its whole share before "good" has recorded a gain.
    agent(agent(counter, "good", UP), "bad", f"sleep 2; {DOWN}")
    counter.write({".tenet/agents/broken.toml": "[agent"})
    ran = counter.tenet("peter", "agent", "swarm", "--rounds", "12", "--json")

    good, bad = (by_agent(ran.json)[name] for name in ("good", "bad"))
    assert (ran.status, len(ran.json["runs"]), len(good["rounds"] + bad["rounds"])) == (0, 2, 12)
    assert len(good["rounds"]) > len(bad["rounds"]) > 0 and bad["branch"] is None
    assert counter.git("show", "tenet/good:src/value.txt") == str(1 + len(good["rounds"]))
    assert int(good["rounds"][0]["task"].split()[-1]) >= 10 and "good: Round 1 " in ran.stderr
    assert "not valid TOML" in by_agent(ran.json, "skipped")["broken"]["reason"]


def test_agents_sleep_until_their_files_change_or_what_they_consume_is_produced(counter):
    agent(counter, "flat", DOWN, 10, context_scope={"consumes": ["value:*"]}).run(name="flat")
    agent(counter, "top", UP, agent={"target": 1}).run(name="top")
    counter.commit({"notes.md": "Out of scope"})
    report = night(counter)
    skipped = by_agent(report, "skipped")
    assert "last 10 rounds" in skipped["flat"]["reason"] and "ceiling" in skipped["top"]["reason"]
    assert report["runs"] == []

    agent(counter, "maker", UP, 1, context_scope={"produces": ["value:raised"]}).run(name="maker")
    plan = by_agent(night(counter, "nightly", "--dry-run"), "plan")
    assert "maker produced value:raised" in plan["flat"]["reason"] and "top" not in plan
    counter.commit({"src/new.txt": "In scope"})
    shown = counter.tenet("nightly", "--dry-run").stdout
    assert re.search(r"top: \d+ rounds; woken, as its files changed", shown)


def test_no_budget_is_planned_for_an_agent_that_cannot_start(counter):
    faults = {
        "script": ({"eval": {"script": "eval/x.sh"}}, "script eval/x.sh does not exist"),
        "holdout": ({"eval": {"holdout": "eval/x.sh"}}, "holdout eval/x.sh does not exist"),
        "spec": ({"task": {"spec": "x.md"}}, "spec x.md does not exist"),
        "workdir": ({"workspace": {"workdir": "x"}}, "not a committed folder"),
        "model": ({"coder": {"model": "unpriced"}}, "TENET_MODEL_PRICES"),
    }
    for name, (tables, _) in faults.items():
        counter.agent(name=name, **tables)
    report = night(counter.agent(name="sound"), "nightly", "--dry-run")

    [planned], skipped = report["plan"], by_agent(report, "skipped")
    assert (planned["agent"], planned["expected_usd"]) == ("sound", report["expected_usd"])
    assert all(said in skipped[name]["reason"] for name, (_, said) in faults.items())


def test_a_projects_own_data_is_not_taken_for_history(counter):
    counter.write({"messages.jsonl": '{"text": "A customer wrote this"}'})

    assert counter.tenet("tuples", "export").stdout == ""
    assert "No journal" in counter.tenet("tuples", "import").stderr
    assert night(counter, "tuples", "import", ".")["added"] == 1


def test_a_checkouts_history_is_imported_into_the_service_from_any_folder(counter):
    with Store(f"sqlite:///{counter.home}/tenet.db").write() as session:
        repositories.register(session, "1", "acme/widgets").github_id = 1
    counter.write({".tenet/journal/main.jsonl": '{"title": "Cache it"}'})
    args = ["tuples", "import", "--repo", "acme/widgets"]

    ran = Started(args, counter.path / "src", counter.env, counter.home).wait()

    assert "1 new tuples" in ran.stdout, ran.text


def test_the_deadline_and_ctrl_c_deliver_what_was_won(counter):
    agent(counter, "slow", f"[ $TENET_ROUND = 1 ] || sleep 600; {UP}")
    started = counter.start("nightly", "--json")
    started.wait_for("Round 2 of 2: the coder")
    started.signal(signal.SIGINT)
    [run] = started.wait().json["runs"]
    assert (run["stop_reason"], run["final"], run["branch"]) == ("cancelled", 2, "tenet/slow")

    counter.git("branch", "-D", "tenet/slow")
    counter.write({".tenet/config.toml": "[night]\ndeadline_minutes = 0.1"})
    [run] = night(counter)["runs"]
    assert (run["stop_reason"], bool(run["branch"])) == (
        "budget",
        bool(run["rounds"]),
    ) and "deadline" in run["message"]


def test_what_people_do_with_a_branch_amends_its_tuples_and_the_scorecard(counter):
    def rewards():
        lines = map(json.loads, counter.tenet("tuples", "export").stdout.splitlines())
        return [(t["metadata"]["tenet"]["fate"], t["reward"]["composite_delta"]) for t in lines]

    counter.agent(UP, DOWN).commit().run()
    assert rewards() == [("offered", 0.5), (None, -1)]
    counter.git("merge", "--squash", "tenet/bump")
    counter.commit()
    [line] = night(counter, "scorecard")["agents"]
    assert line == line | {"rounds": 2, "kept": 1, "signal": True, "gain": 1, "merged": 1}
    counter.git("revert", "--no-edit", "HEAD")
    assert rewards()[0] == ("reverted", -0.5)

    counter.git("branch", "-D", "tenet/bump")
    counter.run("--rounds", "1")
    counter.git("branch", "-D", "tenet/bump")
    assert rewards()[2] == ("closed", 0)
    assert "Keep rate: 67% (2 of 3 rounds)" in counter.tenet("scorecard").stdout


def tuple_line(number, description, delta):
    action, ts = (
        {"description": description},
        f"2026-03-11T{number // 60:02}:{number % 60:02}:00.790Z",
    )
    line = {"id": "same", "ts": ts, "agent": "bump", "action": action}
    return json.dumps(
        line | {"state": {"composite_score": 10}, "reward": {"composite_delta": delta}}
    )


def test_history_is_mined_once_and_the_head_chooses_the_next_idea(counter, claude):
    lines = [tuple_line(n, *[("Rename things", -1), ("Cache things", 1)][n % 2]) for n in range(60)]
    twin = {"ts": "2026-03-11T00:00:00.771Z", "agent_id": "bump", "title": "R1", "score_delta": -1}
    journal = [
        twin | {"detail": "Task: Rename things\nResult: worse"},
        {"title": "T", "learned": "Mind the gap"},
    ]
    counter.commit({"README.md": "# Widgets\nCounts widgets."}).agent().write(
        {
            ".tenet/training-buffer.jsonl": "\n".join([*lines, lines[0], "{torn"]),
            ".tenet/journal/main.jsonl": "\n".join(map(json.dumps, journal)),
        }
    )
    report = night(counter, "nightly", "--budget", "0.001", **claude.env)
    steps = {name: step["text"] for name, step in by_agent(report, "steps").items()}
    assert steps["tuples"].startswith("61 new tuples, 2 duplicates, 1 bad lines")
    assert "training-buffer.jsonl: line 62: it is not one whole JSON object" in steps["tuples"]
    assert "is adopted" in steps["head"] and "too little for a round of bump" in steps["plan"]
    counter.tenet("tuples", "export", "out.jsonl")
    assert "out.jsonl already exists" in counter.tenet("tuples", "export", "out.jsonl").stderr
    assert night(counter, "tuples", "import", "out.jsonl") == {
        "added": 0,
        "duplicates": 61,
        "bad": 0,
    }

    ideas = [
        {"description": d, "files": ["src/value.txt"]}
        for d in ("Rename the value", "Cache the value")
    ]
    claude.on("<diff-", structured(findings=[]))
    claude.script(
        *(structured(ideas=ideas), bash("echo 0 > src/value.txt"), say("Cached")),
        *(structured(ideas=ideas), bash("echo 2 > src/value.txt"), say("Renamed")),
        *(say("No JSON"), bash("echo 3 > src/value.txt"), say("My own idea")),
    )
    counter.agent(agent={"rounds": 3}, policy={"exploration_rate": 0})
    report = night(counter, **claude.env)
    assert [r["idea"] for r in report["runs"][0]["rounds"]] == [
        "Cache the value",
        "Rename the value",
        "",
    ]
    first, second, third = (json.dumps(claude.requests[n]) for n in (1, 4, 7))
    assert (
        "task\\nCache the value" in first and "Counts widgets." in first and "Mind the gap" in first
    )
    assert "Failed on this very code" in second and "Failed on this very code" not in third
    steps = by_agent(report, "steps")
    assert "not changed" in steps["context"]["text"] and "3 of 50" in steps["head"]["text"]


def test_the_batch_of_a_killed_night_is_cancelled_by_the_next_which_may_be_live(counter, claude):
    claude.batches.held = True
    claude.always(say("Nothing to do"))
    plan = counter.agent(agent={"rounds": 1}).tenet("nightly", "--dry-run").stdout
    assert "Expected cost: $0.15 of $15.00 (batches may save $0.15)" in plan
    killed = counter.start("nightly", **claude.env)
    with closing(sqlite3.connect(counter.home / "tenet.db")) as database:
        until(lambda: database.execute("SELECT 1 FROM journal").fetchall())
        killed.signal(signal.SIGKILL)
        killed.wait()
        with database:  # a killed process keeps its id until somebody reaps it
            database.execute("UPDATE leases SET expires_at = 0")

    report = night(counter.write({".tenet/config.toml": "[night]\nbatch = false"}), **claude.env)

    assert (claude.batches.created, claude.batches.stored, report["saved_usd"]) == (1, {}, 0)
    assert night(counter, "scorecard")["cost_usd"] == report["cost_usd"] > 0


def test_a_budget_too_small_for_a_round_says_so_at_once(counter, claude):
    counter.agent(workspace={"setup": "exit 1"})
    result = counter.run(**claude.env, TENET_MONTH_BUDGET_USD="$0.01")
    assert (result["stop_reason"], result["baseline"], claude.requests) == ("budget", None, [])
    assert "installation's monthly budget of $0.01" in result["message"]
    counter.write({".tenet/config.toml": "[night]\nmonth_budget_usd = 0"})
    assert "repository's monthly budget" in counter.run(**claude.env)["message"]
    assert "API key" in night(counter, status=2)["skipped"][0]["reason"]


def test_at_the_nights_cap_what_was_won_is_delivered(counter, claude):
    prices = {"claude-sonnet-5-6": {"input": 0, "output": 200}}
    claude.on("<diff-", structured(findings=[]))
    claude.script(
        *[bash("echo $(($(cat src/value.txt) + 1)) > src/value.txt"), say("Raise it")] * 99
    )
    counter.agent(agent={"rounds": 99}).write({".tenet/config.toml": "[night]\nbudget_usd = 0.25"})
    report = night(counter, **claude.env, TENET_MODEL_PRICES=json.dumps(prices))

    [run] = report["runs"]
    assert (run["stop_reason"], run["branch"], run["notes"]) == ("budget", "tenet/bump", [])
    assert "The night's budget of $0.25" in run["message"] and 0 < report["cost_usd"] <= 0.25
