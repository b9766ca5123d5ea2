"""The same publishing scenarios through the service, a developer's checkout and a CI job."""

import itertools
import json
import re

import pytest
from tenet.app.cli.local.checkout import Checkout

from tenet.publish.ci_hold import REASON
from tenet.store import preferences, repositories
from tenet.store.database import Store
from tests.service.harness import until
from tests.service.steps import MINER, ask, gems, mine, opened, sleepers
from tests.standins.github.rules import Rules
from tests.support.repo import Repo

# It writes down the lessons in its brief, once, and otherwise adds a gem.
LEARNER = f"""
if [ ! -e gems/z ] && said=$(grep -oE '(said|offered)[:] .*' $TENET_BRIEF) && [ -e learn ]
then echo "$said" > gems/z; echo Learn; exit; fi
{MINER}"""


class ByService:
    def __init__(self, repo, served, settle):
        self.repo, self.served, self.settle = repo, served, settle

    def run(self):
        opened(self.repo, self.settle)
        return self.stored_result()

    def stored_result(self):
        newest = "SELECT result FROM runs WHERE id = (SELECT max(run_id) FROM rounds)"
        [[result]] = self.served.sql(newest)
        return json.loads(result) if isinstance(result, str) else result

    def hold_ci(self):
        hold_ci(self.served.store, f"github-{self.repo.id}", self.repo.full_name)

    def release(self, pull):
        assert "CI is released" in ask(pull, "/tenet ci", self.settle)
        assert not self.stored_result()["draft"]


class ByCommand:
    """With `fresh`, each command has a new clone and a new TENET_HOME, as in a CI job."""

    def __init__(self, repo, folder, fresh):
        self.repo, self.fresh = repo, fresh
        self.folders = (folder / str(number) for number in itertools.count())
        self.local = self.clone()

    def clone(self):
        folder, github = next(self.folders), self.repo.github
        local = Repo(folder, folder / "home")
        local.git("pull", str(github.folder / f"{self.repo.id}.git"), "main")
        local.git("remote", "add", "origin", self.repo.clone_url)
        local.env |= github.env | {"GH_TOKEN": github.personal_token()}
        return local

    def tenet(self, *args):
        ran = self.local.tenet(*args)
        assert ran.status == 0, ran.text
        if self.fresh:
            self.local = self.clone()
        return ran

    def run(self):
        result = self.tenet("run", "points", "--pr", "--json").json
        assert result["pull_request"] == (result["branch"] and self.pull_url())
        return result

    def pull_url(self):
        return f"{self.repo.html_url}/pull/{self.repo.pulls[-1].number}"

    def hold_ci(self):
        self.local.home.mkdir(exist_ok=True)
        store = Store(f"sqlite:///{self.local.home}/tenet.db")
        hold_ci(store, Checkout(self.local.path).key, str(self.local.path))

    def release(self, pull):
        self.tenet(*re.search("`tenet (ci .*?)`", pull.body)[1].split())


def hold_ci(store, key, name):
    with store.write() as session:
        row = repositories.register(session, key, name)
        preferences.save_repository(session, row.id, "alice", hold_ci=True)


@pytest.fixture
def repo(create):
    return create(mine(LEARNER))


@pytest.fixture(params=["service", "ci-job"])
def tenet(request, repo, served, settle, tmp_path):
    if request.param == "service":
        return ByService(repo, served, settle)
    repo.installation = None  # the app hears nothing of it
    return ByCommand(repo, tmp_path, fresh=request.param == "ci-job")


def test_a_pull_request_is_opened_extended_and_after_its_merge_begun_anew(tenet, repo):
    tenet.run()
    [pull] = repo.pulls
    theirs = repo.push({"notes": "x"}, branch=pull.head, by="bob")
    repo.push({"other": "x"})

    tenet.run()

    [scorecard] = pull.comments
    assert (repo.pulls, pull.draft, gems(repo, pull.head)) == ([pull], False, "0ab")
    assert repo.git("merge-base", theirs, pull.head) == theirs
    assert "| 1 | 3 | +2" in scorecard.body and "Round 1: Add a" in scorecard.body
    assert "built on the commits by bob" in scorecard.body

    pull.merge("squash")
    repo.push({"gems/a": "edited\n"})
    tenet.run()

    [_, second] = repo.pulls
    assert (second.head, repo.log(f"main..{second.head}")) == (pull.head, ["Add c"])


@pytest.mark.parametrize("tenet", ["service", "ci-job", "checkout"], indirect=True)
def test_a_closed_pull_request_stays_closed_and_is_a_lesson(tenet, repo):
    tenet.run()
    [closed] = repo.pulls
    closed.comment("outsider-text", by="stranger")
    closed.comment("No more of a.")
    closed.close()
    repo.delete_branch(closed.head)

    [round] = tenet.run()["rounds"]

    assert repo.pulls == [closed] and closed.head not in repo.branches
    assert f"closed pull request {closed.number}, which had this" in round["reason"]

    repo.push({"learn": ""})
    tenet.run()

    [_, pull] = repo.pulls
    assert gems(repo, pull.head) == "0z"
    assert repo.read("gems/z", pull.head) == "offered: Add a\nsaid: No more of a.\n"


def test_a_reopened_pull_request_is_extended_without_what_conflicts(tenet, repo):
    tenet.run()
    [pull] = repo.pulls
    pull.close()
    repo.push({"gems/a": "somebody was quicker\n"})
    installation, repo.installation = repo.installation, None  # or the app would withdraw it
    pull.set_state("open", "alice")
    repo.installation = installation

    result = tenet.run()

    assert (repo.pulls, repo.log(f"main..{pull.head}")) == ([pull], ["Add b"])
    assert "Left out, as it conflicts with today's base: Add a" in result["notes"]


def test_held_ci_is_a_draft_until_it_is_released(tenet, repo):
    tenet.hold_ci()

    result = tenet.run()

    [pull] = repo.pulls
    assert (result["draft"], result["draft_reasons"]) == (True, [REASON])
    assert pull.draft and "[skip ci]" in repo.log(pull.head)[0]
    assert (pull.body + pull.comments[0].body).count("CI is held") == 1

    tenet.release(pull)

    assert (pull.head_sha, pull.draft) == (result["head"], False)
    assert "held" not in pull.body and "draft" not in pull.body + pull.comments[0].body


def test_a_local_gain_survives_the_close_of_the_pull_request_below_it(repo, tmp_path):
    repo.installation, command = None, ByCommand(repo, tmp_path, fresh=False)
    command.run()
    command.local.git("remote", "remove", "origin")
    command.tenet("run", "points")
    command.local.git("remote", "add", "origin", repo.clone_url)
    repo.pulls[0].close()

    command.run()

    assert gems(repo, repo.pulls[1].head) == "0b"


def test_a_run_is_replayed_past_a_new_workflow_then_signed_and_merged(
    create, served, prefer, settle
):
    workflow = ".github/workflows/ci.yml"
    repo = create(mine(f"sleep 2\n{MINER}") | {workflow: "on: push\n"})
    repo.rules = Rules(signatures=True, linear_history=True)
    prefer(repo, auto_merge=True)
    repo.dispatch("tenet-run", {"agent": "points"})
    until(lambda: sleepers(served))
    base = repo.push({workflow: "on: pull_request\n"})
    settle()

    [pull], result = repo.pulls, ByService(repo, served, settle).stored_result()
    assert (result["base"], repo.sha(f"{pull.head}^")) == (base, base)
    assert {pull.head_sha, result["head"], result["rounds"][0]["commit"]} == repo.bare.signed
    assert pull.head_sha[:12] in pull.comments[0].body and "workflow" in pull.comments[0].body

    repo.run_ci(pull.head_sha)
    settle()
    assert pull.merged


def test_a_token_that_cannot_push_is_found_before_any_round(repo, tmp_path):
    repo.installation, local = None, ByCommand(repo, tmp_path, fresh=False).local
    repo.grant("bob", "read")

    ran = local.tenet("run", "points", "--pr", GH_TOKEN=repo.github.personal_token("bob"))

    assert ran.status and "may not push" in ran.text and not local.git("branch", "-l", "tenet/*")
