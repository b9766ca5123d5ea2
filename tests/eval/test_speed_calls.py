"""Replayed calls refuse a change of behaviour, and let an honest speed-up through."""

import tempfile
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from tenet.eval.speed.calls.check import compare_calls
from tenet.eval.speed.calls.compare import Replayed, report
from tenet.eval.speed.calls.functions import Changes, functions_in
from tenet.eval.speed.calls.models import CallKind, CallOutcome, FunctionCall

from tenet.config.load import AgentFiles
from tenet.run.assemble import JudgeInputs, open_judge
from tenet.run.context import Host
from tenet.run.recipe.tried import NO_RECIPE
from tenet.settings import Settings
from tenet.workspace.git.mirror import Mirror, Remote
from tests.support.repo import toml

PYTHON = """\
import random
def _weight(word):
    return sum(ord(c) for c in word * 50)
def rank(words, limit=5):
    return sorted(words, key=_weight)[:limit]
def number(text):
    if not (text.isascii() and text.isdigit()):
        raise ValueError("not a number")
    return int(text)
def checksum(text):
    return sum(map(ord, text * 500))
def token():
    return random.SystemRandom().random()
def unused(): return 1
class Tally:
    def __init__(self):
        self._items = []
    def add(self, item):
        self._items.append(item)
    @property
    def total(self):
        return sum(self._items)
"""
PYTHON_WORKLOAD = """\
import words
tally = words.Tally()
for n in (3, 4):
    tally.add(n)
    print(tally.total, words.rank(["pear", "fig", "apple"]), words.number(f"12{n}"), words.token())
    words.checksum("the same text as before")
"""
JAVASCRIPT = """\
const clean = (word) => word.trim();
export function count(words) {
  const seen = {};
  for (const word of words.map(clean)) seen[word] = (seen[word] ?? 0) + 1;
  return seen;
}
export class Tally {
  constructor() { this._items = []; }
  add(item) { this._items.push(item); }
  get total() { return this._items.reduce((a, b) => a + b, 0); }
}
"""
NODE_PROJECT = {
    "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
    "bench.js": 'import { count } from "./words.js"; count("pear fig pear plum lime fig".split(" "));',
    "test/words.test.js": """\
        import test from "node:test";
        import { Tally } from "../words.js";
        const tally = new Tally();
        test("adds", () => [3, 4].map((n) => [tally.add(n), tally.total]));
        """,
}


@pytest.fixture
def compared(repo, tmp_path, monkeypatch):
    """Compare a source file with itself after each list of replacements."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("tenet.eval.speed.calls.variations.MOST_VARIED", 400)

    def compare(command, path, source, *changes):
        base = repo.commit({path: source}).git("rev-parse", "HEAD")
        heads = []
        for replacements in changes:
            text = source
            for old, new in replacements.items():
                assert old in text
                text = text.replace(old, new)
            heads.append(repo.commit({path: text}).git("rev-parse", "HEAD"))
        (mirror := Mirror(repo.home, "key")).fetch(Remote(str(repo.path)))
        tables = {"eval": {"builtin": "speed", "command": command}, "workspace": {"setup": []}}
        agent = AgentFiles({".tenet/agents/a.toml": toml(tables).encode()}).load("a").agent
        inputs, host = JudgeInputs(agent, base, base, recipe=NO_RECIPE), Host(Settings(), {})
        memos = SimpleNamespace(get=lambda _: None, put=lambda *_: None)
        _, judge = stack.enter_context(open_judge(inputs, mirror, host, memos, lambda _: None))
        return [compare_calls(judge.eval_runner, judge.diff(base, head)) for head in heads]

    with ExitStack() as stack:
        yield compare


def test_python(repo, compared):
    repo.write({"bench.py": PYTHON_WORKLOAD})
    honest = {
        "def _weight(word):\n    return sum(ord(c) for c in word * 50)": "def _weight(word):\n    return sum(map(ord, word))",
        "self._items = []": "self._total = self.count = 0",
        "self._items.append(item)": "self._total += item",
        "sum(self._items)": "self._total",
        "return 1": "return 2 - 1",
        ".random()": ".random() * 1",
    }
    sorts_in_place = {"return sorted(words, key=_weight)": "words.sort(key=_weight); return words"}
    doubtful = {
        "text.isascii() and ": "",
        "def checksum": "import functools\n@functools.cache\ndef checksum",
    }

    kept, refused, draft = compared(
        "python3 bench.py", "words.py", PYTHON, honest, sorts_in_place, doubtful
    )

    assert (kept.refusal, kept.doubts) == ("", ()) and kept.recorded > 5 and kept.varied > 20
    assert kept.uncompared == (
        "words.py::token (its results vary on the base)",
        "words.py::unused (no call was seen whose arguments can be copied)",
    )
    assert "but now leaves the arguments [['fig', 'pear', 'apple']]" in refused.refusal
    assert not draft.refusal and len(draft.doubts) == 2
    assert "raises ValueError: 'not a number' on the base, but now returns" in draft.doubts[0]
    assert "words.py::checksum" in draft.doubts[1] and "remembering" in draft.doubts[1]


def test_slow_recorded_calls_leave_time_for_the_variations(repo, compared, monkeypatch):
    monkeypatch.setattr("tenet.eval.speed.calls.sessions.SECONDS", 0.2)
    repo.write({"bench.py": "import words\nfor n in range(30):\n    words.slow(n)\n"})
    burn = "end = time.process_time() + 0.03\n    while time.process_time() < end: pass"
    source = f"import time\ndef slow(n):\n    {burn}\n    return n + n\n"

    [found] = compared("python3 bench.py", "words.py", source, {"n + n": "2 * n"})

    assert 0 < found.recorded < 30 and found.varied > 0 and not found.refusal


def test_javascript(repo, compared):
    repo.write(NODE_PROJECT)
    honest = {
        "(word) => word.trim()": "(words, at) => words[at].trim()",
        "words.map(clean)": "words.map((_, at) => clean(words, at))",
        "this._items = []": "this._total = 0",
        "this._items.push(item)": "this._total += item",
        "this._items.reduce((a, b) => a + b, 0)": "this._total",
    }
    stale = {"return this._items.reduce": "return this._total ??= this._items.reduce"}
    rewired = {
        "export function count(": "export { fast as count };\nfunction count(",
        "export class": "const fast = (words) => count(words.map((w) => w.replace(' ', '_')));\nexport class",
    }

    remembers = {
        "const seen = {};": "if (known[words]) return { ...known[words] };\nconst seen = {};",
        "return seen;\n}": "return { ...(known[words] = seen) };\n}\nconst known = {};",
    }

    kept, refused, draft, tied = compared(
        "node bench.js", "words.js", JAVASCRIPT, honest, stale, rewired, remembers
    )

    assert "remembering" in tied.doubts[-1]
    assert (kept.refusal, kept.doubts, kept.uncompared) == ("", (), ()) and kept.recorded >= 6
    assert "on the base, but now" in refused.refusal and "Tally" in refused.refusal
    assert not draft.refusal and "a variation of a recorded input" in draft.doubts[0]


ONE, TWO = CallOutcome("returns 1"), CallOutcome("returns 2")
SLIP = CallOutcome("raises IndexError: 'a'", raised="IndexError")
REJECTS = CallOutcome("raises ValueError: 'a'", raised="ValueError", deliberate=True)
REWORDED = CallOutcome("raises ValueError: 'b'", raised="ValueError", deliberate=True)
VARIED, HELPER = {"kind": CallKind.VARIED}, {"from_outside": False}


@pytest.mark.parametrize(
    ("function", "facts", "before", "after", "expected"),
    [
        ("a.py::f", {}, ONE, TWO, "refused"),
        ("a.py::f", {}, ONE, CallOutcome(fault="timeout"), "refused"),
        ("a.py::f", {}, REJECTS, REWORDED, "draft"),
        ("a.py::f", {}, REJECTS, SLIP, "refused"),
        ("a.py::f", VARIED, REJECTS, REWORDED, "ready"),
        ("a.py::f", VARIED, REJECTS, ONE, "draft"),
        ("a.py::f", VARIED, SLIP, ONE, "ready"),
        ("a.py::f", {"copies_state": True}, ONE, TWO, "ready"),
        ("a.py::_reached", HELPER, ONE, TWO, "ready"),
        ("_a.py::reached", HELPER, ONE, TWO, "ready"),
        ("a.py::reached", HELPER, ONE, TWO, "draft"),
        ("a.py::_alone", HELPER, ONE, TWO, "draft"),
        ("a.py::_reshaped", HELPER, ONE, TWO, "ready"),
    ],
)
def test_what_a_difference_means(function, facts, before, after, expected):
    reached = ("a.py::_reached", "_a.py::reached", "a.py::reached")
    entry = Replayed(FunctionCall("1", "a.py::main", [], reached=reached), ONE, ONE)
    changes = Changes(other_parameters=frozenset({"a.py::_reshaped"}), other_state=True)

    found = report(
        [entry, Replayed(FunctionCall("2", function, [], **facts), before, after)], changes, set()
    )

    assert ("refused" if found.refusal else "draft" if found.doubts else "ready") == expected


def test_the_functions_that_a_replay_can_name():
    source = b"""
    export function a(x: number): number { function inner() {} }
    export class B { static make() {} get size() {} #hidden() {} }
    module.exports = { c() {}, d: (x) => x };
    E.prototype.f = function () {};
    """
    names = "a B.make B.prototype.size module.exports.c module.exports.d E.prototype.f"
    assert list(functions_in("a.ts", source)) == names.split()
