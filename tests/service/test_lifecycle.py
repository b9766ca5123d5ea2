"""Installing, and all that can happen to a repository afterwards."""

import re

from tests.service.harness import AGENT, alive, project, until
from tests.service.steps import MINER, ask, gems, mine, opened, sleepers
from tests.standins.github.bare import git

SCRIPT = {"calc.py": "import os\n\nprint(1)  # TODO\n"}


def test_installing_brings_labels_and_one_onboarding_pull_request(github, settle):
    repo, known = github.create_repo("acme/new"), github.create_repo("acme/known", project())
    settle()
    assert {"tenet/build", "tenet/backlog", "tenet/done"} <= {x["name"] for x in repo.labels}
    assert repo.pulls == known.pulls == []
    assert "has no commits" in ask(repo.open_issue("Go"), "/tenet run points", settle)

    repo.push(SCRIPT)
    settle()
    [pull] = repo.pulls
    assert 'builtin = "code-quality"' in repo.read(".tenet/agents/code-quality.toml", pull.head)
    row = re.search(r"code-quality \| quality_score \| (\S+) \| none \| (\S+) \| about", pull.body)
    assert 0 < float(row[1]) < 100 == round(float(row[1]) + float(row[2]), 2)
    assert "A night should cost about $" in pull.body and "does not apply" in pull.body
    assert "Nights run every day at 02:00 (UTC)" in pull.body

    pull.close()
    repo.remove_from_app()
    github.install(repo)
    settle()
    assert (repo.pulls, pull.state) == ([pull], "closed")


def test_work_stops_when_its_reason_or_its_permission_is_gone(served, github, create, settle):
    repo = create(mine("sleep 200"), owner="other")
    clones, label = served.home / f"repositories/github-{repo.id}", "tenet/agent:points"
    for end, undo, said in (
        (lambda issue: issue.close(), None, "alice closed the issue"),
        (lambda issue: issue.unlabel(label), None, "alice removed the label"),
        (lambda _: github.suspend("other"), lambda: github.unsuspend("other"), "was suspended"),
        (lambda _: repo.archive(), lambda: repo.archive(False), "was archived"),
        (lambda _: github.uninstall("other"), lambda: github.install(repo), "was removed"),
    ):
        issue = repo.open_issue("Go", labels=[label])
        [sleeper] = until(lambda: sleepers(served))
        end(issue)
        settle()
        assert not alive(sleeper) and clones.exists() != bool(undo)
        if undo:
            undo()
            settle()
        assert said in issue.comments[0].body and "tenet/in-progress" not in issue.labels
    assert repo.pulls == []


def test_a_conflict_that_arose_during_a_halted_run_is_mended(served, create, settle):
    repo = create(mine(f"grep -q Slow[l]y $TENET_BRIEF && sleep 200\n{MINER}"))
    pull = opened(repo, settle, rounds=2)
    issue = repo.open_issue("Slowly", labels=["tenet/agent:points"])
    until(lambda: sleepers(served))
    repo.push({"gems/a": "mine\n"})
    owed = (
        f"SELECT 1 FROM {table} WHERE due_at >= 0" for table in ("deliveries", "maintenance_tasks")
    )
    passed_over = " UNION ".join(owed)
    until(lambda: not served.sql(passed_over))
    issue.close()
    settle()
    assert repo.log(f"main..{pull.head}") == ["Add c", "Add b"]


def test_a_new_name_owner_and_default_branch(github, create, settle):
    github.create_repo("friend/first")
    repo = create(mine(f"sleep 1\n{MINER}"))
    github.faults.rate_limit("POST .*/pulls$", secondary=True)
    issue = repo.open_issue("Go", labels=["tenet/agent:points"])
    github.wait_for(lambda: issue.comments)
    repo.rename("acme/renamed")
    settle()
    [pull] = repo.pulls

    repo.rename("friend/moved")
    repo.push({"gems/t": ""}, branch="trunk")
    repo.edit("trunk")
    settle()
    assert (pull.base, gems(repo, pull.head), repo.pulls) == ("trunk", "0at", [pull])


def test_a_submodule_that_the_eval_needs_is_named(create, settle):
    modules = {".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../lib\n'}
    repo = create(project(agent=AGENT.replace("cat points", "cat lib/points")) | modules)
    with repo.bare.checkout(repo.sha()) as folder:
        git(folder, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
        git(folder, "commit", "-m", "Add lib")
        repo.move("main", git(folder, "rev-parse", "HEAD").decode().strip(), "alice")
    said = ask(repo.open_issue("Go"), "/tenet run points", settle)
    assert "empty folders in Tenet's sandbox: lib" in said and "[workspace] setup" in said
