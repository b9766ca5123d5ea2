"""Each built-in once with the judge's real repeat measurements, which the other tests skip."""

import json

import pytest

from tests.eval.support import write_command_agent, writes
from tests.support.repo import by_round, expect, toml

MANIFEST = '[project]\nname = "tool"\n[project.scripts]\ntool = "tool:main"\n'
WORKS = 'def main():\n    print("Ready")\n'


@pytest.fixture(autouse=True)
def no_repeats():
    """Replaces the fixture of conftest.py."""


def write_agent(repo, builtin, change, **tables):
    chosen = {"agent": {"rounds": 1}, "coder": {"command": by_round(change)}}
    tables |= {"eval": {"builtin": builtin}, "constraints": {"guards": []}}
    repo.write({".tenet/agents/bump.toml": toml(chosen | tables)})


def confirmed_gain(repo, single_run=False):
    result = repo.run()
    expect(result, None)
    assert (result["samples"] == 1) == single_run and not result["unconfirmed"]
    return result["baseline"], result["final"]


def test_cli_speed(repo):
    repo.commit({"pyproject.toml": MANIFEST, "tool.py": f"import time; time.sleep(0.2)\n{WORKS}"})
    write_command_agent("cli-speed", repo, "sed -i 1d tool.py", runs=1)

    before, after = confirmed_gain(repo)

    assert before - after > 100


def test_code_quality(repo):
    repo.commit({"shop.py": "import os\n\nPRICE = 1\n"})
    quick = {"env": {"UV_COMPILE_BYTECODE": 0}}
    write_agent(repo, "code-quality", "sed -i 1,2d shop.py", workspace=quick)

    before, after = confirmed_gain(repo, single_run=True)

    assert before < after == 100


def test_onboarding_success(repo):
    fragile = f"import os\n{WORKS}    os.get_terminal_size()\n"
    repo.commit({"pyproject.toml": MANIFEST, "tool.py": fragile})
    write_command_agent("onboarding-success", repo, "sed -i '$d' tool.py", commands=["tool init"])

    before, after = confirmed_gain(repo)

    assert before < after == 1


def test_telemetry_rl(repo):
    log = json.dumps({"command": "tool mean", "duration": 12, "success": False})
    broken = "def main():\n    print(1 / 0)\n"
    repo.commit({"pyproject.toml": MANIFEST, "tool.py": broken, "usage.jsonl": log})
    write_command_agent("telemetry-rl", repo, "sed -i 's|1 / 0|1 / 2|' tool.py")

    before, after = confirmed_gain(repo)

    assert before < after


def test_test_coverage(repo):
    files = {"shop.py": "def price():\n    return 2\n", "tests/test_a.py": "def test_a(): pass\n"}
    test = writes("tests/test_b.py", "import shop\ndef test_b():\n    assert shop.price() == 2")
    quick = {"env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}}
    test += "\ntouch tests/conftest.py"  # so that the whole suite runs
    write_agent(repo.commit(files), "test-coverage", test, workspace=quick)

    assert confirmed_gain(repo, single_run=True) == (0, 100)
