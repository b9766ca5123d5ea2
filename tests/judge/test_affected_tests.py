"""In a round, a slow suite runs only the tests that call what has changed."""

import sys

import pytest

from tenet.judge.affected_tests import affected_tests
from tenet.judge.call_map import Calls, call_map, functions_in
from tenet.judge.eval_runner import SLOW_SECONDS
from tenet.judge.probes import with_call_probes
from tests.support.repo import expect

SHOP = """\
RATE = 10
def price(count):
    return count * RATE
def label(name):
    return name.title()
def unused():
    return 0
def configure():
    return 1
"""
TESTS = "import shop\ndef test_price(): shop.price(1)\ndef test_label(): shop.label('a')\n"
FILES = {
    "shop.py": SHOP,
    "mail.py": "def send():\n    return 1\n",
    "data.py": "ROWS = 1\n",
    "tests/test_shop.py": TESTS,
    "tests/test_mail.py": "import mail\ndef test_send(): mail.send()\n",
}
CALLS = call_map(
    [*(("shop.py", name) for name in ("price", "label", "configure")), ("mail.py", "send")],
    [
        Calls(called=(2,)),
        Calls(file="tests/test_shop.py", test="::test_price", called=(0,)),
        Calls(file="tests/test_shop.py", test="::test_label", called=(1,)),
        Calls(file="tests/test_mail.py", test="::test_send", called=(3,)),
    ],
)
PRICE = {"shop.py": SHOP.replace("count * RATE", "RATE * count")}
ONLY_PRICE, ALL_OF_SHOP = {"tests/test_shop.py": ["::test_label"]}, {"tests/test_shop.py": []}


@pytest.mark.parametrize(
    ("changes", "files"),
    [
        (PRICE, ONLY_PRICE),
        (PRICE | {"README.md": "Prices.\n", "helper.py": "def help(): pass\n"}, ONLY_PRICE),
        (PRICE | {"tests/test_new.py": TESTS}, ONLY_PRICE | {"tests/test_new.py": []}),
        ({"shop.py": SHOP.replace("= 10", "= 11")}, ALL_OF_SHOP),
        ({"shop.py": SHOP.replace("def label", "@cache\ndef label")}, ALL_OF_SHOP),
        ({"shop.py": SHOP.replace("return 0", "return 2")}, ALL_OF_SHOP),
        ({"mail.py": None}, {"tests/test_mail.py": []}),
    ],
)
def test_the_callers_of_a_change_are_selected(diff_of, changes, files):
    assert affected_tests(diff_of(FILES, changes), CALLS).files == files


@pytest.mark.parametrize(
    "changes",
    [
        {"shop.py": SHOP.replace("return 1", "return 2")},  # called outside any test
        {"data.py": "ROWS = 2\n"},  # no test is known to use it
        PRICE | {"rates.json": "{}"},
        PRICE | {"tests/conftest.py": "import shop\n"},
        PRICE | {"tests/test_shop.py": TESTS.replace("price(1)", "price(2)")},
        {"helper.py": "def help(): pass\n"},
    ],
)
def test_a_change_that_cannot_be_traced_runs_everything(diff_of, changes):
    assert affected_tests(diff_of(FILES, changes), CALLS) is None


def test_files_that_the_probes_broke_always_run(diff_of):
    calls = CALLS.replace(always=("tests/test_mail.py",))

    assert affected_tests(diff_of(FILES, PRICE), calls).files["tests/test_mail.py"] == []


PYTHON = {
    "shop.py": SHOP,
    "test_a.py": """\
import subprocess, sys, unittest, shop
shop.configure()
class Shop(unittest.TestCase):
    def test_price(self): shop.price(1)
    def test_child(self): subprocess.run([sys.executable, "-c", "import shop; shop.label('a')"])
""",
}
NODE = {
    "shop.js": "exports.price = (n) => n * 10;\nexports.label = function (s) { return s; };\n",
    "a.test.js": "require('node:test')('a', () => require('./shop').price(1));",
    "b.test.js": "require('node:test')('b', () => require('./shop').label('b'));",
}
# As AVA 6 starts a test file.
IN_WORKER = {
    "shop.js": NODE["shop.js"],
    "run.js": """\
const { Worker, workerData } = require("node:worker_threads");
if (!workerData) new Worker(__filename, { workerData: { options: { file: `${__dirname}/a.js` } } });
else delete workerData.options, require("./shop").price(1);
""",
}
IN_PYTHON = {
    "price": ["test_a.py::Shop.test_price"],
    "label": ["test_a.py::Shop.test_child"],
    "configure": [],
}


@pytest.mark.parametrize(
    ("command", "files", "callers"),
    [
        (f"{sys.executable} -m pytest", PYTHON, IN_PYTHON),
        (f"{sys.executable} -m unittest", PYTHON, IN_PYTHON),
        ("node --test", NODE, {"exports.price": ["a.test.js"], "exports.label": ["b.test.js"]}),
        ("node run.js", IN_WORKER, {"exports.price": ["a.js"]}),
    ],
    ids=["pytest", "unittest", "node", "ava"],
)
def test_a_runner_records_who_calls_what(tmp_path, run_with_reporters, command, files, callers):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    source = tmp_path / (path := next(iter(files)))
    names, nodes = zip(*functions_in(path, source.read_bytes()), strict=True)
    source.write_bytes(with_call_probes(path, source.read_bytes(), enumerate(nodes)))

    run_with_reporters(command, {"TENET_CALLS": str(record := tmp_path / "calls")})

    lines = map(Calls.model_validate_json, record.read_text().splitlines())
    found = call_map([(path, name) for name in names], lines)
    tests = [file + name.replace("::test", ".test") for file, name in found.tests]
    assert callers == {
        name: [test for bit, test in enumerate(tests) if int(bits, 16) >> bit & 1]
        for name, bits in found.callers[path].items()
    }


def test_what_the_selection_misses_is_taken_back_before_delivery(repo):
    """`test_rate` reads a constant, and so calls nothing. The suite is slow on the base alone."""
    tests = f"""
        import os, time, shop
        def test_slow(): time.sleep({SLOW_SECONDS} * (os.path.getsize("shop.py") == {len(SHOP)}))
        def test_price(): assert shop.price(1) == shop.RATE
        def test_label(): assert shop.label("a") == "A"
        def test_rate(): assert shop.RATE == 10
    """
    repo.commit({"shop.py": SHOP, "test_shop.py": tests, "eval/score.sh": "wc -c < shop.py"})
    rounds = (
        "sed -i 's/count . RATE/RATE * count + 0/' shop.py",
        "sed -i 's/title()/title() * 2/' shop.py",
        "sed -i 's/^RATE = 10/RATE = 1000/' shop.py",
        "sed -i 's/title()/title().strip()/' shop.py",
    )
    limits = {"files_in_scope": ["shop.py"], "guards": ["pytest"]}
    workspace = {"setup": [], "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}}

    result = repo.agent(*rounds, constraints=limits, workspace=workspace).run()

    expect(result, None, "fails test_shop.test_label", "fails test_shop.test_rate", None)
    assert [note[:22] for note in result["notes"]] == ["Round 3 was taken back"]
    delivered = repo.git("show", "tenet/bump:shop.py")
    assert "RATE = 10\n" in delivered and "+ 0" in delivered and "strip" in delivered
    assert not result["draft"]


def test_the_delivered_commit_gets_every_guard_again(counter, tmp_path):
    log = tmp_path / "guarded"
    counter.agent("echo 2 > src/value.txt", constraints={"guards": [f"cat src/value.txt >> {log}"]})

    expect(counter.run("--no-sandbox"), None)

    assert log.read_text().split() == ["1", "2", "2"]
