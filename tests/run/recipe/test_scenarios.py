"""A project whose tests need a file that only its setup makes. Nothing is downloaded."""

import json
import tomllib

import pytest

from tests.run.build.feature import DOUBLE, HALVE, PROJECT, SPEC, builds, writes
from tests.standins.anthropic import bash, call, structured, text_of

SUITE = {"check.sh": "test -e ~/tool && echo 'ok 1 - adds' && echo 'ok 2 - later # SKIP'"}
INSTALL = "touch ~/tool"


def workflow(*commands):
    steps = "".join(f"      - name: {name}\n        run: {line}\n" for name, line in commands)
    job = f"jobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"
    return {".github/workflows/ci.yml": f"on: pull_request\n{job}"}


def submits(setup, tests):
    return call("submit_recipe", setup=[setup], tests=[tests])


def test_a_repository_without_config_is_ready_only_when_the_tests_of_its_ci_run(repo):
    files = SUITE | {"eval/score.sh": "echo 1"}
    install = ("Install", "cp check.sh ~/tool")
    repo.commit(files | workflow(install, ("Test", "bash ~/tool"))).agent("true")
    found = repo.tenet("check", "bump", "--json").json
    [guard] = found["guards"]
    assert (found["status"], guard["passing"], guard["skipped"]) == ("ready", 1, 1)
    assert all("ci.yml" in step["source"] for step in found["recipe"]["steps"])

    repo.commit(workflow(("Install", "./install-missing"), ("Test", "bash ~/tool")))
    said = repo.tenet("check", "bump").stdout
    assert "bump: incomplete" in said and "`bash ~/tool` was left out" in said


@pytest.mark.parametrize("last, kept", [("oxlint", "check"), ("knip", "types")])
def test_a_check_is_left_out_if_another_that_works_includes_it(repo, last, kept):
    scripts = {"types": "tsd", "check": f"npm run types && {last}"}
    setup = "mkdir -p node_modules/.bin\nfor t in tsd oxlint; do ln -s /bin/true node_modules/.bin/$t; done"
    steps = ("Types", "npm run types"), ("Check", "npm run check")
    files = {"package.json": json.dumps({"scripts": scripts}), "eval/score.sh": "echo 1"}
    repo.commit(files | workflow(*steps)).agent("true", workspace={"setup": [setup]})

    found = repo.tenet("check", "bump", "--json").json

    assert [guard["command"] for guard in found["guards"]] == [f"npm run {kept}"]


@pytest.mark.parametrize("module, passing, runs", [("shop", 2, 2), ("missing", 1, 1)])
def test_a_slow_suite_runs_again_only_with_a_setup_that_mends_something(
    repo, whole_runs, module, passing, runs
):
    files = {
        "pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\n",
        "src/shop/__init__.py": "",
        "tests/test_a.py": "def test_a(): pass\n",
        "tests/test_b.py": f"def test_b(): import {module}\n",
        "eval/score.sh": "echo 1",
    }
    repo.commit(files | workflow(("Install", "cp pyproject.toml ~"), ("Test", "pytest")))
    repo.agent("true", workspace={"env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}})

    [guard] = repo.tenet("check", "bump", "--json").json["guards"]

    assert (guard["passing"], whole_runs().count("pytest")) == (passing, runs)


def test_the_models_recipe_counts_only_after_a_clean_replay(repo, claude):
    repo.commit(SUITE)
    claude.script(bash(INSTALL), submits("true", "sh check.sh"), submits(INSTALL, "sh check.sh"))
    ran = repo.tenet("init", "--yes", "--json", "--with-model", **claude.env)

    assert "The clean replay failed" in text_of(claude.requests[2]["messages"][-1])
    config = tomllib.loads((repo.path / ".tenet/config.toml").read_text())
    assert config["workspace"] == {"setup": [INSTALL]}
    assert config["constraints"] == {"guards": ["sh check.sh"]}
    assert ran.json["projects"][0]["passing"] == 1
    assert "It works with a recipe and your own eval" in ran.stderr


def test_a_build_whose_tests_do_not_run_keeps_the_models_recipe(repo, claude):
    old = f"import os\nos.environ['MODE']\n{PROJECT['tests/test_old.py']}"
    repo.commit(PROJECT | {"tests/test_old.py": old, "Twice.md": SPEC})
    recipe = call("submit_recipe", setup=[], tests=["python3 -m pytest -q"], env={"MODE": "a"})
    claude.on("<diff-", structured(findings=[]))
    claude.script(recipe, writes(), builds({"calc/double.py": DOUBLE, "calc/halve.py": HALVE}))
    result = repo.tenet("build", "Twice.md", "--json", **claude.env).json

    assert "KeyError" in text_of(claude.requests[0])
    assert result["final"] == 1 and "/tenet setup" in " ".join(result["notes"])
    settings = tomllib.loads((repo.path / ".tenet/agents/twice.toml").read_text())["workspace"]
    assert settings["secrets"] == [] and "setup" not in settings
    assert settings["env"].keys() == {"MODE", "PYTEST_DISABLE_PLUGIN_AUTOLOAD"}
