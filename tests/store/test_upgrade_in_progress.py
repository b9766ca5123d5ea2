"""Work that version 0.1 left unfinished is finished after the upgrade, and paid for once.

`version-0.1-killed.sql` is what that version's `tenet serve` held when it was killed:
- Issue 1 asked for a run of `points`. Its branch is pushed, and its pull request is in the outbox.
- Issue 2 is in the backlog. The model answered it with a question.
- A night is running `stars`: round 1 is reverted, and round 2 is paid for but not yet judged.
- Issue 3, by a visitor, was approved for the backlog during that night.
- The pull requests' maintenance is waiting for GitHub.
"""

import json
import time

import pytest

from tenet.night import nights
from tenet.service.queues import Job, Lane
from tenet.store import preferences, runs
from tenet.store.database import Store
from tenet.store.tables import RunRow, ScheduleRow
from tests.service.harness import Served, until
from tests.standins.anthropic import FakeAnthropic, call, say, structured
from tests.standins.github import FakeGitHub, bare

from .test_upgrade import restore

AGENT = """
[agent]
metric = "{0}"
direction = "maximize"
rounds = 2
[eval]
command = "cat {0}"
[constraints]
guards = ["test -s {0}"]
"""
FILES = {
    "points": "1\n",
    "stars": "1\n",
    "tests/test_old.py": "def test_one():\n    assert 1\n",
    "pytest.ini": "",
    ".tenet/config.toml": "[workspace]\nsetup = []\nenv.PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1\n",
    ".tenet/agents/points.toml": AGENT.format("points") + '[coder]\ncommand = "echo 2 > points"\n',
    ".tenet/agents/stars.toml": AGENT.format("stars"),
}
QUEUES = ("deliveries", "tickets", "outbox", "maintenance_tasks", "nights")


def repository_as_it_was(github):
    """The same ids and the same first commit as in the stored database."""
    dates = {f"GIT_{who}_DATE": "2026-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")}
    undated = bare.environment
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bare, "environment", lambda login: undated(login) | dates)
        repo = github.create_repo("acme/widgets", FILES)
    repo.open_issue("More points")
    repo.open_issue("Something vague", "Make it nice")
    repo.open_issue("A visitor's idea", "As approved", by="visitor")
    github.deliveries.clear()
    return repo


def push_first_branch(repo, store, folder):
    with store.read() as session:
        [bundle], [kept, _] = runs.bundles_of(session, 1), runs.rounds_of(session, 1)
    (folder / "bundle").write_bytes(bundle)
    repo.git("bundle", "unbundle", str(folder / "bundle"))
    repo.move("tenet/points", kept.commit, "tenet[bot]")
    repo.github.deliveries.clear()


def settle(served):
    """With the cache emptied all along the way."""
    unfinished = " UNION ".join(f"SELECT 1 FROM {table} WHERE due_at >= 0" for table in QUEUES)
    until(lambda: served.sql("DELETE FROM memos") or not served.sql(unfinished), 90)


def test_unfinished_work_is_finished_without_paying_twice(url, tmp_path):
    restore("version-0.1-killed.sql", url, tmp_path)
    with (store := Store(url)).write() as session, nights.editing(session, 1) as night:
        # The stored deadlines have passed: the night's, and the copy in its run's request.
        night.deadline = time.time() + 3600
        run = session.get_one(RunRow, night.run_ids[0])
        context = run.request["night_context"] | {"deadline": night.deadline}
        run.request = run.request | {"night_context": context}
        session.get_one(ScheduleRow, 1).next_at = night.deadline  # or a missed night is made up
    with FakeGitHub() as github, FakeAnthropic() as claude:
        repo = repository_as_it_was(github)
        push_first_branch(repo, store, tmp_path)
        claude.on("<diff-", structured(findings=[]))
        claude.always(say("No more ideas."))
        with Served(github, tmp_path / "home", DATABASE_URL=url, **claude.env) as served:
            old_job = Job("tenet.jobs.errand.run", Lane.CHORES, 3600)
            served.queues.enqueue(old_job, 1)
            settle(served)

            pulls = {pull.head: pull for pull in repo.pulls}
            assert repo.read("stars", pulls["tenet/stars"].head).strip() == "5"
            assert f"#{pulls['tenet/points'].number}" in repo.issues[0].comments[-1].body
            assert served.sql("SELECT problem FROM maintenance_tasks") == [("",)]
            assert not served.sql("SELECT 1 FROM checkpoints")
            with store.read() as session:
                reverted, kept, *later = runs.rounds_of(session, nights.load(session, 1).run_ids[0])
            assert reverted.files_digest and kept.kept and kept.cost_usd > 0
            begun = [r for r in claude.requests if len(r["messages"]) == 1 and r.get("tools")]
            assert len(begun) == len(later)

            assert_the_backlog_goes_on(served, repo, claude)


def assert_the_backlog_goes_on(served, repo, claude):
    """The next night builds the text that was approved, and no checks are written twice."""
    vague, visitors = repo.issues[1:3]
    url, served.github.webhook_url = served.github.webhook_url, None
    visitors.label("tenet/backlog")
    served.github.deliveries.clear()  # only the old version heard of this label
    served.github.webhook_url, visitors.body = url, "Edited by its author"
    with served.store.write() as session:
        preferences.save_repository(session, 1, "alice", agents_off=("points", "stars"))
    before = len(claude.requests)
    claude.script(call("ask", questions=["Which idea?"]))
    repo.dispatch("tenet-nightly")
    vague.label("tenet/build")
    settle(served)

    [asked] = map(json.dumps, claude.requests[before:])
    assert "As approved" in asked and "Edited by" not in asked
    assert sum("How nice?" in comment.body for comment in vague.comments) == 2
