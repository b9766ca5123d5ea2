import signal

import pytest

from tests.support.repo import COUNTER, expect


def put(value, says="Change"):
    return f"echo {value} > src/value.txt; echo '{says}'"


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)])
def test_only_strict_gains_reach_the_branch(counter, flags):
    scratch = "mkdir src/__pycache__; touch src/__pycache__/a.pyc src/a.orig src/run.log; "
    counter.agent(scratch + put(3, "Raise to 3"), put(2), put("3.0"), "true", put(5, "Raise to 5"))
    before = counter.git("status", "--porcelain"), counter.git("rev-parse", "HEAD")

    result = counter.run(*flags)

    expect(result, None, "worse", "no gain", "no change", None)
    assert (result["baseline"], result["final"], result["branch"]) == (1, 5, "tenet/bump")
    assert (result["stop_reason"], result["cost_usd"]) == ("rounds", 0)
    assert counter.git("log", "--format=%s", "main..tenet/bump") == "Raise to 5\nRaise to 3"
    assert counter.changed() == ["src/value.txt"]
    assert (counter.git("status", "--porcelain"), counter.git("rev-parse", "HEAD")) == before


def test_a_line_for_each_round_then_the_total(counter):
    ran = counter.agent(
        put(0, "Lower it"), put(4, "Raise it"), agent={"direction": "minimize"}
    ).tenet("peter", "agent", "BUMP")

    assert ran.stdout.splitlines()[1:] == [
        "Round 1  Lower it  [1 -> 0, -1 (-100.0%)]  KEPT: improves the score by 1 (100.0%)",
        "Round 2  Raise it  [0 -> 4, +4]  REVERTED: the score is worse",
        "score: 1 → 0, a total gain of -1 (-100.0%)",
        "1 of 2 rounds kept; cost $0.00",
        "Branch: tenet/bump",
    ]


def test_a_run_without_a_gain_leaves_no_branch(counter):
    result = counter.agent(put(0), "exit 3", "sleep 30", agent={"time_budget_seconds": 2}).run()

    expect(result, "worse", "the coder exited with 3", "the coder timed out")
    assert (result["branch"], result["final"]) == (None, 1)
    assert counter.git("branch", "--list", "tenet/*") == ""


def test_min_gain_and_target(counter):
    counter.commit({"src/value.txt": "100"})
    limits = {"min_gain": "2%", "target": 110}

    result = counter.agent(put(101), put(102), put(110), put(120), agent=limits).run()

    expect(result, "min_gain", None, None)
    assert (result["stop_reason"], result["final"]) == ("ceiling", 110)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_what_was_won(counter, number):
    started = counter.agent(put(2), "sleep 600").start("run", "bump", "--json")
    started.wait_for("Round 2 of 2")
    started.signal(number)

    ran = started.wait()

    assert (ran.status, ran.json["stop_reason"], ran.json["final"]) == (0, "cancelled", 2)
    assert counter.git("show", "tenet/bump:src/value.txt") == "2"


def test_the_next_run_takes_up_what_a_killed_one_won(counter):
    started = counter.agent(put(2, "First"), "sleep 600").start("run", "bump")
    started.wait_for("Round 2 of 2")
    assert "already running" in counter.tenet("run", "bump").stderr
    started.signal(signal.SIGKILL)
    started.wait()

    result = counter.agent(put(3, "Second")).run()

    assert (result["baseline"], result["final"]) == (1, 3)
    assert counter.git("log", "--format=%s", "main..tenet/bump") == "Second\nFirst"


def test_the_brief_tells_a_command_coder_what_it_needs(counter):
    counter.commit({"AGENTS.md": "Use tabs.", "spec.md": "Go far."})
    copy = 'cp "$TENET_BRIEF" src/brief.txt; ' + put(2)
    counter.agent(put(0, "Try zero"), copy, task={"description": "Go up.", "spec": "spec.md"}).run()

    brief = counter.git("show", "tenet/bump:src/brief.txt")

    for fact in (
        "Go up.",
        "Go far.",
        "src/**",
        "beat is 1",
        '{"score": 1}',
        "Try zero",
        "Use tabs.",
    ):
        assert fact in brief


def test_commit_messages_give_github_no_orders(counter):
    counter.agent(put(2, "Fixes #12 for @octocat [skip ci]")).run()

    subject = counter.git("log", "-1", "--format=%s", "tenet/bump")

    assert subject == "Fixes issue #12 for @\u2060octocat (skip ci)"


def test_odd_names_and_every_kind_of_change_are_committed_exactly(repo):
    files = {
        "src/gone/a": "a",
        "src/remade/old": "o",
        "src/file": "f",
        "src/dir/x": "x",
        "src/m": "m",
    }
    repo.commit(COUNTER | files | {".gitattributes": "* text=auto eol=lf"})
    coder = r"""
        rm -r src/gone src/remade src/file src/dir; mkdir src/remade src/file; echo n > src/remade/new
        echo i > src/file/inner; echo d > src/dir; chmod +x src/m; ln -s m src/link
        printf 'a\r\n' > 'src/é "q" :(x)*'; printf x > $'src/new\nline'; printf x > $'src/\xff'
        git add -A; git commit -qm own; echo 2 > src/value.txt
    """
    check = (
        'test ! -e src/gone -a ! -e src/remade/old -a -x src/m -a -z "$(git status --porcelain)"'
    )
    repo.agent(coder, f"{check} && echo 3 > src/value.txt")

    expect(repo.run(), None, None)

    listed = repo.git("ls-tree", "-rz", "--format=%(objectmode) %(objectsize)", "tenet/bump:src")
    names = repo.git("ls-tree", "-rz", "--name-only", "tenet/bump:src")
    assert dict(zip(names.split("\0")[:-1], listed.split("\0"), strict=False)) == {
        "dir": "100644 2",
        "file/inner": "100644 2",
        "link": "120000 1",
        "m": "100755 1",
        "new\nline": "100644 1",
        "remade/new": "100644 2",
        "value.txt": "100644 2",
        'é "q" :(x)*': "100644 2",  # `text=auto` stores its CRLF as LF
        "\udcff": "100644 1",
    }


def test_a_coder_that_does_not_exist_is_a_configuration_error(counter):
    ran = counter.agent("nosuchcommand").tenet("run", ".tenet/agents/bump.toml")

    assert ran.status == 2 and "[coder] command" in ran.stderr and "nosuchcommand" in ran.stderr


def test_without_a_sandbox_no_cache_is_shared_with_other_users(counter):
    counter.agent("printenv UV_CACHE_DIR npm_config_cache TMPDIR > src/caches; " + put(2))
    counter.run("--no-sandbox")

    places = counter.git("show", "tenet/bump:src/caches").splitlines()
    assert [place.startswith(str(counter.home)) for place in places] == [True] * 3
