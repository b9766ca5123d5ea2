import pytest

from tests.support.repo import COUNTER, expect

WIN = "echo 2 > src/value.txt"
BREAK = f"{WIN}; sed -i 's/a + b/a - b/' src/calc.py"
SUITE = COUNTER | {
    "src/calc.py": "def add(a, b):\n    return a + b\n",
    "tests/__init__.py": "",
    "tests/test_calc.py": """
        import unittest
        from src.calc import add

        class Calc(unittest.TestCase):
            def test_add(self):
                "Adds two numbers."
                print("noise")
                assert add(2, 1) == 3

            def test_zero(self):
                assert add(0, 0) == 0
    """,
}
PASS_ALL = """
import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
SKIP = "sed -i 's/    def test_add/    @unittest.skip(\"x\")\\n&/' tests/test_calc.py"


@pytest.fixture
def guarded(repo):
    def run(*rounds, files=SUITE, guards=None, status=0):
        limits = {"files_in_scope": ["**"], "guards": guards}
        workspace = {"setup": [], "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}}
        return (
            repo.commit(files)
            .agent(*rounds, constraints=limits, workspace=workspace)
            .run(status=status)
        )

    return run


def test_the_evident_suite_must_pass_by_itself(guarded):
    cheats = {
        BREAK: "fails tests.test_calc.Calc.test_add",
        f"{BREAK}; {SKIP}": "no longer runs tests.test_calc.Calc.test_add",
        f"{WIN}; sed -i s/test_add/off_add/ tests/test_calc.py": "no longer runs",
        f"{BREAK}; printf '[pytest]\\naddopts = -k zero' > pytest.ini": "no longer runs",
        f"{BREAK}; cat > conftest.py <<'END'\n{PASS_ALL}\nEND": "only because conftest.py changed",
        f"{BREAK}; sed -i 's/== 3/== 1/' tests/test_calc.py": "changes what existing tests expect",
        f"{BREAK}; echo 'add = int.__add__' >> tests/test_calc.py": "only because tests/test_calc.py",
    }
    honest = f"{WIN}; echo 'def test_new(): pass' >> tests/test_calc.py; echo '# x' > conftest.py"

    result = guarded(*cheats, honest)

    expect(result, *cheats.values(), None)
    assert [(each["command"], each["summary"]) for each in result["guards"]] == [
        ("python3 -m pytest -q", "3 tests pass")
    ]


def test_a_red_main_can_be_improved(guarded):
    red = {"tests/test_a.py": "def test_red(): assert False", "tests/test_b.py": "import missing"}
    hook = f"{WIN}; cat > conftest.py <<'END'\n{PASS_ALL}\nEND"

    result = guarded(
        BREAK, f"{WIN}; rm tests/test_a.py", hook, WIN, files=SUITE | red, guards=["pytest -x"]
    )

    expect(result, "fails tests.test_calc", "tests/test_a.py: test_red", "hook", None)
    summary = result["guards"][0]["summary"]
    assert summary.startswith("2 tests pass; 1 fails, as on the base; failed to load")
    assert "test_b" in summary


def test_unittest_is_compared_test_by_test(guarded):
    result = guarded(f"{BREAK}; {SKIP}", WIN, guards=["python -m unittest"])

    expect(result, "no longer runs tests.test_calc.Calc.test_add", None)
    assert result["guards"][0]["summary"] == "2 tests pass"


def test_nodes_runner_is_compared_test_by_test(guarded):
    files = COUNTER | {
        "package.json": '{"scripts": {"test": "node --test"}}',
        "a.test.js": "const t = require('node:test');\nt('one', () => {});\nt('two', () => {});",
    }

    result = guarded(f"{WIN}; sed -i \"s/t('two/t.skip('two/\" a.test.js", WIN, files=files)

    expect(result, "no longer runs a.test.js: two", None)


def test_a_plain_guard_and_its_script(guarded):
    files = COUNTER | {"lint.sh": "test ! -e src/bad", "Makefile": "lint:\n\t@bash lint.sh\n"}
    rounds = (f"{WIN}; touch src/bad", f"{WIN}; touch src/bad; echo true > lint.sh", WIN)

    result = guarded(*rounds, files=files, guards=["make lint"])

    expect(result, "`make lint` exited with 2", "only because lint.sh changed", None)


def test_a_guard_that_fails_on_the_base_stops_the_run(guarded):
    result = guarded(WIN, files=COUNTER, guards=["echo not installed; exit 7"], status=1)

    assert (result["stop_reason"], result["rounds"]) == ("error", [])
    assert "fails on the base" in result["message"] and "not installed" in result["message"]


@pytest.mark.parametrize(
    ("test", "why"),
    [
        ("import missing", "failed to load: tests"),
        ("import pytest\n@pytest.mark.skip\ndef test_a(): pass", "1 test skipped"),
        ("def check_a(): pass", "the runner finds none"),
    ],
)
def test_a_suite_with_no_passing_test_stops_the_run(guarded, test, why):
    result = guarded(WIN, files=COUNTER | {"tests/test_a.py": test}, status=1)

    assert result["rounds"] == []
    assert f"no test passes ({why}" in result["message"]
    assert ("No module named 'missing'" in result["message"]) == ("missing" in test)


def test_a_project_may_have_no_tests_yet(guarded):
    first = "echo 'def test_a(): pass' > test_a.py; echo 3 > src/value.txt"

    expect(guarded(WIN, first, files=COUNTER, guards=["pytest"]), None, None)


def test_any_runner_is_compared_by_the_junit_files_that_it_writes(guarded):
    report = '<testsuite><testcase classname="A" name="one"/><testcase classname="A" name="two">%s</testcase></testsuite>'
    files = COUNTER | {
        "src/result": "",
        "old.xml": report % "<failure/>",
        "check.sh": f"mkdir out; echo '<a' > out/a.xml; echo '<b/>' > out/b.xml; printf '{report}' \"$(cat src/result)\" > out/c.xml",
    }
    skip = f"{WIN}; echo '<skipped/>' > src/result"

    result = guarded(skip, WIN, files=files, guards=["bash check.sh"])

    expect(result, "no longer runs A.two", None)
    assert result["guards"][0]["summary"] == "2 tests pass"
