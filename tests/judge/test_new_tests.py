import sys
from types import SimpleNamespace

import pytest

from tenet.judge.eval_runner import EvalRunner
from tenet.judge.new_tests import SelectedTests, new_tests
from tenet.judge.noise.models import Effect, Noise, Rule
from tenet.judge.regression import GuardRun
from tenet.languages.reports import read_report
from tenet.languages.suites import REPORT
from tenet.records import Reading

PY, JS = "tests/test_a.py", "test/a.js"
PYTHON = """\
from shop import price
LIMIT = 9
class TestPrice:
    def test_few(self):
        assert price(2) == 20
def test_none():
    assert price(0) == 0
"""
NODE = """\
const { price } = require("..");
describe("price", () => {
  it("is free", () => { assert.equal(price(0), 0); });
  it("adds up", () => { assert.equal(price(2), 20); });
});
"""
FILES = {PY: PYTHON, JS: NODE, "shop.py": "price = 1\n"}
METHOD = "    def test_many(self):\n        assert price(10) == 80\n"
CASE = '  it("%s", () => { assert.equal(price(10), 80); });\n  it("adds'


@pytest.mark.parametrize(
    ("changes", "files"),
    [
        (
            {
                PY: PYTHON.replace("def test_none", f"{METHOD}def test_none").replace(
                    "import price", "import label, price"
                )
            },
            {PY: ["test_none", "test_few"]},
        ),
        ({PY: f"{PYTHON}class TestLabel:\n    def test_few(self): pass\n"}, {PY: ["test_none"]}),
        ({"tests/b/test_b.py": PYTHON, "tests/b/__init__.py": ""}, {"tests/b/test_b.py": []}),
        (
            {JS: NODE.replace('  it("adds', CASE % "is less").replace("{ price", "{ label, price")},
            {JS: ["is free", "adds up"]},
        ),
        ({JS: NODE.replace('  it("adds', CASE % "nothing is free")}, {JS: ["adds up"]}),
    ],
)
def test_added_tests_run_alone(diff_of, changes, files):
    assert new_tests(diff_of(FILES, changes)).files == files


@pytest.mark.parametrize(
    "changes",
    [
        {PY: PYTHON + "    price(10)\n"},
        {PY: PYTHON.replace("def test_none", "@skip\ndef test_none")},
        {PY: PYTHON.replace("= 9", "= 8")},
        {PY: PYTHON + "def test_none(): pass\n"},
        {PY: PYTHON + "def test_new(:\n"},
        {PY: None},
        {JS: NODE.replace("0), 0);", "0), 0); price(10);")},
        {JS: NODE.replace('it("adds', 'it.skip("adds')},
        {"tests/test_b.py": PYTHON, "shop.py": "price = 2\n"},
        {"tests/test_b.py": PYTHON, "tests/conftest.py": "def test_data(): pass\n"},
        {"tests/test_b.py": PYTHON, "tests/cases.json": "[]"},
        {"tests/helpers.py": "def make(): pass\n"},
    ],
)
def test_any_other_change_runs_everything(diff_of, changes):
    assert new_tests(diff_of(FILES, changes)) is None


@pytest.mark.parametrize(
    ("command", "ran"),
    [
        (f"{sys.executable} -m pytest test_a.py test_b.py", "test_a.Shop.test_new"),
        (f"{sys.executable} -m unittest", "test_a.Shop.test_new"),
        ("node --test", "a.test.js: new"),
    ],
    ids=["pytest", "unittest", "node"],
)
def test_a_runner_runs_only_what_is_asked_for(tmp_path, run_with_reporters, command, ran):
    methods = "".join(f"    def test_{name}(self): pass\n" for name in ("old", "new"))
    for name in "ab":
        text = f"import unittest\nclass Shop(unittest.TestCase):\n{methods}"
        (tmp_path / f"test_{name}.py").write_text(text)
        (tmp_path / f"{name}.test.js").write_text("require('node:test')('new', () => {});")
    only = SelectedTests({"test_a.py": ["test_old"], "a.test.js": []})

    run_with_reporters(command, only.env)

    assert list(read_report("", (tmp_path / REPORT).read_bytes())) == [ran]


def test_node_is_not_started_for_a_file_that_is_left_out(tmp_path, run_with_reporters):
    for name in "ab":
        (tmp_path / f"{name}.test.js").write_text("require('node:test')('new', () => {});")
    (spy := tmp_path / "spy.cjs").write_text(
        "require('fs').appendFileSync('started', `${process.argv[1]}\\n`);"
    )
    env = SelectedTests({"a.test.js": []}).env | {"NODE_OPTIONS": f"--require {spy}"}

    run_with_reporters("node --test", env)

    started = (tmp_path / "started").read_text()
    assert ("a.test.js" in started, "b.test.js" in started) == (True, False)


def test_a_few_tests_need_not_reach_the_coverage_threshold():
    whole = GuardRun(failure="", tests={"old": "passed"}, output="", seconds=9)
    said = {"failure": "exited with 1", "output": "Coverage failure: total of 3 is less than 90"}
    few = whole.replace(tests={"old": "skipped", "new": "passed"}, **said)

    completed = GuardRun.model_validate(dict(few)).completed_by(whole)

    assert (completed.passed, completed.failure) == (["old", "new"], "")


@pytest.mark.parametrize(
    ("steps", "base", "head", "outcome"),  # no outcome: it is left to `confirm`
    [
        ((), [70], [80], Effect.BETTER),
        ((0, 1), [70], [81.5], Effect.BETTER),
        ((), [70, 70], [81, 80], Effect.BETTER),  # noise that only the second pair shows
        ((), [70, 70], [81, 81], Effect.UNDECIDED),
        ((0, 1), [70, 70], [75, 75], None),
        ((0, 3), [70], [80], None),  # as expected, but too near the noise
    ],
)
def test_few_runs_confirm_only_an_expected_and_clear_gain(steps, base, head, outcome):
    scores = {"base": [*base], "head": [*head]}
    workspace = SimpleNamespace(view=lambda commit, hidden: SimpleNamespace(tree=commit))
    runner = EvalRunner(workspace, None, None, SimpleNamespace(put=lambda *_: None))
    vars(runner).update(
        noise=Noise(noisy=bool(steps), steps=steps),
        _noise_key="",
        rule=lambda score: Rule(1),
        read=lambda view: Reading(score=scores[view.tree].pop(0)),
        confirm=lambda *_: None,
    )

    found = runner.verify("base", "head", 80, lambda reading: None)

    expected = (outcome, 70, head[0]) if outcome else None
    assert (found and (found.outcome, found.before, found.after)) == expected
    assert scores == {"base": [], "head": []}
