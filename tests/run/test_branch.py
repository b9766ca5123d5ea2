"""Where a run starts, and what a rerun does with earlier gains."""

import pytest

from tests.support.repo import Repo

ADD = 'echo $(( $(cat src/value.txt) + 1 )) > src/value.txt; echo "Reach $(cat src/value.txt)"'


@pytest.fixture
def won(counter):
    counter.agent(ADD).commit().run()
    return counter


def log(repo, branch="tenet/bump"):
    return repo.git("log", "--reverse", "--format=%s", f"main..{branch}").splitlines()


def test_a_rerun_builds_on_unmerged_gains_also_when_the_base_moved(won):
    won.run()
    won.commit({"other": "x"})

    result = won.run()

    assert log(won) == ["Reach 2", "Reach 3", "Reach 4"]
    assert (result["baseline"], result["final"]) == (1, 4)
    assert won.git("show", "tenet/bump:other") == "x"


def test_a_rerun_after_a_squash_merge_starts_at_the_base(won):
    won.git("merge", "--squash", "tenet/bump")

    assert won.commit().run()["baseline"] == 2
    assert log(won) == ["Reach 3"]


def test_a_conflicting_branch_is_left_whole(won):
    result = won.commit({"src/value.txt": "10\n"}).run()

    assert (log(won), log(won, result["branch"])) == (["Reach 2"], ["Reach 11"])


def test_a_persons_commit_is_never_rewritten(won):
    won.git("switch", "tenet/bump")
    own = won.commit({"notes": "mine"}).git("rev-parse", "HEAD")
    won.git("switch", "main")

    won.commit({"other": "x"}).run()

    won.git("merge-base", "--is-ancestor", own, "tenet/bump")
    assert won.git("show", "tenet/bump:src/value.txt") == "3"


def test_a_checked_out_branch_is_not_moved(won):
    won.git("switch", "tenet/bump")

    result = won.run()

    assert (log(won), log(won, result["branch"])) == (["Reach 2"], ["Reach 2", "Reach 3"])
    assert won.git("status", "--porcelain") == ""


def test_an_rl_agent_starts_at_the_remote_and_a_build_agent_at_head(counter, tmp_path):
    origin = Repo(tmp_path / "origin", counter.home)
    origin.git("pull", str(counter.path), "main")
    origin.git("branch", "-m", "trunk")
    origin.commit({"src/value.txt": "5"})
    counter.git("remote", "add", "origin", str(origin.path))
    counter.git("switch", "-c", "feature")
    counter.commit({"src/value.txt": "0"})

    assert counter.agent(ADD).run()["baseline"] == 5
    assert (
        counter.agent(ADD, name="make", agent={"scope": "build"}).run(name="make")["baseline"] == 0
    )


def test_an_uncommitted_eval_is_frozen_and_stays_off_the_branch(counter):
    counter.write({"eval/score.sh": "echo $(( $(cat src/value.txt) * 10 ))"})
    started = counter.agent(f"sleep 0.5; {ADD}").start("run", "bump", "--json")
    started.wait_for("Round 1")
    counter.write({"eval/score.sh": "echo 0"})

    assert started.wait().json["final"] == 20
    assert counter.changed() == ["src/value.txt"]
