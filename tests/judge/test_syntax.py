import pytest

from tenet.judge.syntax import parse


def same(name, old, new):
    return parse(name, old.encode()) == parse(name, new.encode())


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.py", "def f(a, b=1):\n  return a\n", 'def f(a: int, b: int = 1) -> int:\n    """Doc."""\n    # why\n    return (a)\n'),
        ("a.py", "x = ['a', 1]\n", 'from typing import Any\nx: list[Any] = [\n  "a",\n  1,\n]\n'),
        ("a.py", "import os\nos.sep\n", "import os, sys\nfrom typing import TYPE_CHECKING\nif TYPE_CHECKING:\n  import a\nos.sep\n"),
        ("a.py", "def f(): g()\ndef g(): f()\n", "def g(): f()\r\ndef f(): g()\r\n"),
        ("a.py", "class A:\n  def f(s): s.x = 1\n", "class A:\n  x: int\n  def f(s): s.x = 1\n"),
        ("a.js", "const f = a => g('x')", '/** Doc */\nconst f = (a) => g("x",);'),
        ("a.ts", "export function f(a: any) { return a }", "import {A} from './a'; interface B {}\nexport type C = 1\nexport function f<T>(a?: A): B { return a! as B }"),
    ],
)  # fmt: skip
def test_comments_annotations_and_layout_make_no_difference(name, old, new):
    assert same(name, old, new)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.py", "x = (a + b) * c", "x = a + b * c"),
        ("a.py", "x = a[1:]", "x = a[:1]"),
        ("a.py", "x = (a,)", "x = (a)"),
        ("a.py", "x = f'{a}'", "x = '{a}'"),
        ("a.py", "x = 'a b'", "x = 'a  b'"),
        ("a.py", "if a:\n  b()\n  c()", "if a:\n  b()\nc()"),
        ("a.py", "if a:\n  b()\n  c()\nelse:\n  d()", "if a:\n  b()\nelse:\n  c()\n  d()"),
        ("a.py", "try:\n  a()\n  b()\nfinally:\n  c()", "try:\n  a()\nfinally:\n  b()\n  c()"),
        ("a.py", "def f(a=1): a()", "def f(a=2): a()"),
        ("a.py", "def f(a, b): a()", "def f(a=b): a()"),
        ("a.py", "def f(): a()", "@cache\ndef f(): a()"),
        ("a.py", "import os\nos.sep", "os.sep"),
        ("a.py", "from .a import b", ""),
        ("a.js", "const [a] = b", "const [, a] = b"),
        ("a.js", "'use strict'; a()", "a()"),
        ("a.js", "if (a) b(); else c()", "if (a) c(); else b()"),
        ("a.ts", "const f = (a: number) => a", "const f = (a: number) => -a"),
        ("a.ts", "export function f() { g() }", "function f() { g() }"),
    ],
)
def test_whatever_can_change_behaviour_does(name, old, new):
    assert not same(name, old, new)


def test_functions_are_named_by_what_holds_them():
    source = b"class A { m() {} }; exports.f = () => 1; describe('d', () => { it('t', () => [].map(x => x)) })"
    assert set(parse("a.js", source)) == {"", "A.m", "exports.f", "d", "d.t"}


def test_unknown_or_bottomless_source_is_not_parsed():
    assert parse("a.rb", b"1") is None
    assert parse("a.js", b"[" * 5000 + b"]" * 5000) is None
