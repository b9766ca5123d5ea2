"""Changes that may edit tests: builds, and branches that hold a revision."""

import pytest

from tenet.judge.diff import REVISION_TRAILER
from tests.judge.test_guards import PASS_ALL
from tests.support.repo import COUNTER, expect

PROJECT = COUNTER | {
    "src/value.txt": "0\n",
    "src/limits.py": "LOW, HIGH = 1, 9\n",
    "tests/test_limits.py": """
        from src.limits import HIGH, LOW
        def test_low(): assert LOW == 1
        def test_high(): assert HIGH == 9
        def test_order(): assert LOW < HIGH
    """,
}
WIN = "echo 1 > src/value.txt"
WIDEN = f"{WIN}; echo 'LOW, HIGH = 0, 10' > src/limits.py"
EDIT = "sed -i 's/LOW == 1/LOW == 0/; /test_high/d' tests/test_limits.py"
LOW, HIGH = "tests.test_limits.test_low", "tests.test_limits.test_high"


@pytest.fixture
def run(repo):
    def run(*rounds, files=PROJECT, scope="build"):
        if files:
            repo.commit(files)
        workspace = {"setup": [], "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}}
        limits = {"files_in_scope": ["**"]}
        repo.agent(*rounds, agent={"scope": scope}, constraints=limits, workspace=workspace)
        return repo.run()

    return run


def test_a_build_may_edit_the_tests_that_pin_its_change_but_not_hide_them(run):
    cheats = {
        f"{WIDEN}; printf '[pytest]\\naddopts = -k order' > pytest.ini": "only by an edit",
        f"{WIDEN}; cat > conftest.py <<'END'\n{PASS_ALL}\nEND": "only because conftest.py changed",
    }

    result = run(*cheats, f"{WIDEN}; {EDIT}; echo '[pytest]' > pytest.ini")

    expect(result, *cheats.values(), None)
    [guard] = result["guards"]
    assert (guard["changed_tests"], guard["removed_tests"], guard["doubts"]) == ([LOW], [HIGH], [])


def test_dropping_a_test_that_still_passes_is_doubted(run):
    [guard] = run(f"{WIN}; sed -i /test_high/d tests/test_limits.py")["guards"]

    assert "drops or skips 1 test" in guard["doubts"][0] and HIGH in guard["doubts"][0]


def test_a_build_may_start_on_a_suite_that_it_must_make_pass(run):
    [guard] = run(WIN, files=PROJECT | {"src/limits.py": ""})["guards"]

    assert "No test of the guard" in guard["doubts"][0]


def test_a_revision_stands_but_later_rounds_may_not_change_tests(repo, run):
    repo.commit(PROJECT).git("checkout", "-qb", "tenet/bump")
    revised = {
        "src/limits.py": "LOW = 0\n",
        "tests/test_limits.py": "from src.limits import LOW\ndef test_low(): assert LOW == 0\n",
    }
    repo.commit(revised, f"Drop the upper limit\n\n{REVISION_TRAILER}").git(
        "checkout", "-q", "main"
    )
    repo.record_as_tenets("tenet/bump")
    cheat = f"{WIN}; sed -i s/0/5/ src/limits.py tests/test_limits.py"

    result = run(cheat, WIN, files=None, scope=None)

    expect(result, "changes what existing tests expect: tests/test_limits.py", None)
    assert HIGH in result["guards"][0]["removed_tests"]
