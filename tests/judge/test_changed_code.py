import subprocess
import sys

import pytest

from tenet.judge.changed_code import changed_code
from tenet.judge.probes import probe_file, with_probes
from tenet.judge.syntax import parse

PRICE = """\
import math

def total(prices):
    if not prices:
        log()
        return 0
    return math.fsum(prices)

def half(n):
    return n / 2

def _spare():
    return 1
"""


def places(diff_of, old, new):
    code = changed_code(diff_of({"a.py": PRICE}, {"a.py": PRICE.replace(old, new)}))
    return [p.statement.lines[0] for p in code.changed], [p.function for p in code.removed]


@pytest.mark.parametrize(
    ("old", "new", "lines", "removed"),
    [
        ("return 0", "return 1  # one", [6], []),
        ("def half(n):", "def half(n: int) -> float:\n    '''Half.'''", [], []),
        ("def half(n):", "def half(n=2):", [9], []),
        ("        log()\n", "", [5], []),
        ("return n / 2", "pass", [9], []),
        ("def half(n):\n    return n / 2\n", "", [], ["half"]),
        ("def _spare():\n    return 1\n", "", [], []),
        ("def _spare():\n    return 1\n", "def abstract(): ...\n", [], []),
    ],
)
def test_only_what_can_alter_behaviour_needs_a_test(diff_of, old, new, lines, removed):
    assert places(diff_of, old, new) == (lines, removed)


def test_a_moved_file_needs_only_to_be_loaded(diff_of):
    code = changed_code(diff_of({"a.py": PRICE}, {"a.py": None, "b.py": PRICE}))
    assert {place.function for place in code.changed} == {""} and not code.removed


def test_docs_tests_data_and_comments_need_nothing(diff_of):
    paths = ["README.md", "docs/conf.py", "tests/test_a.py", "a.d.ts", "points", "vite.config.ts"]
    before = {"a.go": "package a\n", "b.go": "package a\nvar B = 1\n"}
    after = {"a.go": "// A.\npackage a\n", "b.go": "package a\nvar B = 2\n"}
    code = changed_code(diff_of(before, after | dict.fromkeys(paths, "x = 1\n")))
    assert [place.path for place in code.changed] == ["b.go"]


# Every statement on a line with `never` is the only one there, and does not run.
PYTHON = '''\ufeff"""Doc."""
from __future__ import annotations
import functools
class A:
\t"""Doc."""
\tx = 1; y = 2
\t@functools.cache
\tdef f(self, n):
\t\t"""Doc."""
\t\tif n == 1: return "é"
\t\telif n == 2:  # never
\t\t\treturn 2  # never
\t\tmatch n:
\t\t\tcase 3: return sorted([1], key=lambda v: -v)
\t\t\tcase _: return 0  # never
def unused():  # never
    return 1  # never
def empty():
    """Doc."""
try: print(A().f(1), A().f(3), A.f.__doc__, __doc__, empty())
except ValueError: print(0)  # never
'''
NODE = """#!/usr/bin/env node
const add = a => b => ({ sum: a + b })
const unused = [
  () => 1, // never
]
class A { constructor() { this.n = 1 } get m() { return this.n } }
outer: for (let i = 0; i < 2; i++) for (const j of [1]) if (j) continue outer
if (!add)
  console.log(0) // never
else console.log(add(1)(2).sum);[1].map(n => n)
switch (new A().m) {
  case 1: console.log("one"); break
  default: // never
    console.log("other") // never
}
"""


@pytest.mark.parametrize(
    ("name", "program", "source"), [("a.py", sys.executable, PYTHON), ("a.js", "node", NODE)]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_probes_show_what_ran_and_change_nothing(tmp_path, name, program, source, newline):
    def run(text):
        (tmp_path / name).write_bytes(text)
        return subprocess.run([program, tmp_path / name], capture_output=True, text=True)

    text = source.replace("\n", newline).encode()
    statements = dict(enumerate(s for each in parse(name, text).values() for s in each))
    probed = with_probes(name, text, statements, str(tmp_path))
    ran = run(probed)
    assert (ran.stderr, ran.stdout) == ("", run(text).stdout) and ran.stdout
    missed = {s.lines[0] for n, s in statements.items() if not (tmp_path / probe_file(n)).exists()}
    assert missed == {n for n, line in enumerate(source.split("\n"), 1) if "never" in line}

    (tmp_path / probe_file(1)).unlink()
    (tmp_path / probe_file(1)).mkdir()
    assert run(probed).returncode != 0
