import pytest

from tests.support.cli import Started


def test_agents_lists_the_good_and_names_the_bad(counter):
    counter.agent().write({".tenet/agents/bad.toml": "[agent"})

    ran = Started(
        ["peter", "agent", "list"], counter.path / "src", counter.env, counter.home
    ).wait()

    assert ran.status == 2 and "bad.toml is not valid TOML" in ran.stderr
    assert ran.stdout.splitlines()[2].split() == ["bump", "score", "maximize", "-", "eval/score.sh"]


@pytest.mark.parametrize(
    ("args", "tables", "message"),
    [
        (["run", "bumb"], {}, "Did you mean bump?"),
        (["rnu"], {}, "Did you mean run?"),
        (["run", "bump", "--budget", "nan"], {}, "not an amount"),
        (["run", "bump", "--pr"], {}, "no remote"),
        (["run", "bump"], {"eval": {"script": "eval/x.sh"}}, "script eval/x.sh does not exist"),
        (["run", "bump"], {"task": {"spec": "x.md"}}, "spec x.md does not exist"),
        (["run", "bump"], {"workspace": {"workdir": "x"}}, "not a committed folder"),
    ],
)
def test_bad_usage_exits_with_2(counter, args, tables, message):
    ran = counter.agent("true", **tables).tenet(*args)

    assert (ran.status, ran.stdout) == (2, "") and message in ran.stderr


def test_a_developers_own_variables_are_not_tenets(counter, tmp_path):
    foreign = {
        "DATABASE_URL": "postgres://x",
        "REDIS_URL": "redis://x",
        "GIT_INDEX_FILE": f"{tmp_path}/i",
    }

    assert counter.agent("echo 2 > src/value.txt").run(**foreign)["final"] == 2
    assert not (tmp_path / "i").exists()


def test_a_home_that_cannot_be_used_is_named(counter):
    ran = counter.agent().tenet("check", TENET_HOME=str(counter.path / "src/value.txt"))

    assert ran.status == 2 and "TENET_HOME" in ran.stderr
