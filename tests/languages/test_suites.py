"""Real runners, called in the ways that projects call them."""

import json
import os
import shlex
import sys
import venv

import pytest

from tenet.languages.reports import read_report
from tenet.languages.results import Case
from tenet.languages.suites import run_suite
from tenet.workspace.sandbox.base import SandboxSpec
from tenet.workspace.sandbox.bubblewrap import Bubblewrap
from tenet.workspace.sandbox.session import Session
from tenet.workspace.sandbox.toolchain import Toolchain
from tenet.workspace.sandbox.unconfined import Unconfined

PYTHON = shlex.quote(sys.executable)
NODE_TESTS = """
const { describe, it } = require("node:test");
describe("sum", () => {
  it("breaks", () => { throw new Error("got 3"); });
  it("adds", () => { require("child_process").execSync("node inner.js"); });
  it("waits", { skip: true }, () => {});
  it("is planned", { todo: true }, () => {});
});
"""
PYTHON_TESTS = """
import subprocess, sys, unittest
class Sum(unittest.TestCase):
    def test_a_breaks(self):
        for number in (3, 2):
            with self.subTest(number):
                self.assertEqual(number, 2)
    def test_adds(self):
        subprocess.run([sys.executable, "-m", "unittest", "inner"], check=True)
    @unittest.expectedFailure
    def test_known_bug(self):
        self.fail()
"""
INNER = "import unittest\nclass Inner(unittest.TestCase):\n    def test_it(self): pass\n"


@pytest.fixture
def run(tmp_path):
    def run(command, files, confined=False):
        home, layer = tmp_path / "a home", tmp_path / "a home/layer"
        (layer / "home").mkdir(parents=True)
        for path, text in files.items():
            (layer / "work" / path).parent.mkdir(parents=True, exist_ok=True)
            (layer / "work" / path).write_text(text)
        tools = Toolchain.find(tmp_path)
        sandbox = Bubblewrap(home, tools) if confined else Unconfined(home, tools, "trial")
        path = os.pathsep.join(map(str, tools.path))
        with Session.open(
            sandbox, SandboxSpec((layer,), {"PATH": path, "HOME": sandbox.home})
        ) as session:
            return run_suite(command, session, 60)

    return run


def statuses(cases):
    return {name: case.status for name, case in cases.items()}


@pytest.mark.parametrize("confined", [True, False])
def test_node_test_behind_a_script_with_its_own_options_and_a_pipe(run, confined):
    script = "NODE_OPTIONS=--no-warnings node --test --test-reporter=spec test/*.js | cat"
    files = {
        "package.json": json.dumps({"scripts": {"test": script}}),
        "inner.js": 'require("node:test")("inner", () => {});',
        "test/sum.js": NODE_TESTS,
        "test/unloadable.js": 'require("./missing");',
        "test/emptied.js": 'require("node:test"); const assert = require("assert");',
        "test/helper.js": 'exports.check = (x) => require("assert").ok(x);',
        "test/script.js": 'const assert = require("assert");\nassert.equal(1, 1);',
    }

    output, cases = run("npm test", files, confined)

    assert statuses(cases) == {
        "test/sum.js: sum breaks": "failed",
        "test/sum.js: sum adds": "passed",
        "test/sum.js: sum waits": "skipped",
        "test/sum.js: sum is planned": "skipped",
        "test/unloadable.js": "uncollected",
        "test/script.js": "passed",
    }
    assert cases["test/sum.js: sum adds"].file == "test/sum.js"
    assert "got 3" in cases["test/sum.js: sum breaks"].detail
    assert "Cannot find module './missing'" in cases["test/unloadable.js"].detail
    assert "got 3" in output.text


def test_each_runner_call_counts_with_paths_from_the_root(run):
    test = 'require("node:test")("adds", () => {});'
    files = {"a/t.js": test, "b/t.js": test, "inner.py": INNER}

    _, cases = run(
        f"(cd a && node t.js) && node --test b/t.js && {PYTHON} -m unittest inner", files
    )

    assert {name: case.file for name, case in cases.items()} == {
        "a/t.js: adds": "a/t.js",
        "b/t.js: adds": "b/t.js",
        "inner.Inner.test_it": "inner.py",
    }


@pytest.mark.parametrize("runner", ["pytest -x --junitxml=own.xml", "unittest --failfast"])
def test_python_runners_behind_a_script_go_on_after_a_failure(run, runner):
    files = {
        "test.sh": f"{PYTHON} -m {runner}",
        "inner.py": INNER,
        "tests/__init__.py": "",
        "tests/test_sum.py": PYTHON_TESTS,
        "tests/test_unloadable.py": "import missing",
    }

    _, cases = run("sh test.sh", files)

    assert statuses(cases) == {
        "tests.test_sum.Sum.test_a_breaks": "failed",
        "tests.test_sum.Sum.test_adds": "passed",
        "tests.test_sum.Sum.test_known_bug": "skipped",
        "tests/test_unloadable.py": "uncollected",
    }
    assert cases["tests.test_sum.Sum.test_adds"].file == "tests/test_sum.py"
    assert "No module named 'missing'" in cases["tests/test_unloadable.py"].detail


def test_a_script_may_replace_pythonpath(run, tmp_path):
    venv.create(tmp_path / "a home/layer/work/.venv", symlinks=True)

    _, cases = run("PYTHONPATH=src .venv/bin/python -m unittest inner", {"src/inner.py": INNER})

    assert cases == {"inner.Inner.test_it": Case("passed", file="src/inner.py")}


def test_printed_results_count_only_where_no_reporter_ran():
    output = "ok 1 - empty.js\n--- PASS: TestA (0s)"

    assert list(read_report(output, b"")) == ["empty.js", "TestA"]
    assert read_report(output, b"\n") == {}
    assert read_report(output, b'{"name": "cut sho') == {}
