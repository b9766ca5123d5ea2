"""code-quality keeps a module's surface and a function's work. Each cheat has honest twins."""

import pytest
from tenet.eval.code_quality.sandbox.report import QualityFinding
from tenet.eval.code_quality.surface import UnchangedFiles, removed_exports
from tenet.eval.code_quality.work import removed_effects

UNCHANGED = {
    "p/a.py": "def f(): ...\ndef g(): ...",
    "p/user.py": "from p.compat import quote",
}


@pytest.mark.parametrize(
    ("path", "old", "new", "lost"),
    [
        ("p/__init__.py", "from .a import f, g", "from .a import f", "g"),
        ("p/__init__.py", "try:\n from p.a import f\nexcept E: pass", "", "f"),
        ("p/__init__.py", "from .a import *", "from .a import f", "g"),
        ("p/__init__.py", "from .a import *", "from .a import f, g", ""),
        ("p/__init__.py", "from .a import f", "from .a import f\n__all__ = ['f']", ""),
        ("p/__init__.py", "import os, yaml\nfrom typing import Any", "", ""),
        ("p/b.py", "from .a import f\nX = 1", "X = 1", ""),
        ("p/b.py", "from .a import f as f\nX = 1", "X = 1", "f"),
        ("p/b.py", "X = 1\n_Y = 2", "", "X"),
        ("p/b.py", "X = 1\n__all__ = ['X', 'typo']", "X = 1\n__all__ = []", "X"),
        ("p/api.py", "from .a import f", "", "f"),
        ("p/compat.py", "from urllib.parse import quote, urlparse", "", "quote"),
        ("a.ts", "export * from './b'; export * as c from './c'", "", "* from ./b, c"),
        ("a.ts", "export { a, b as c } from './b'", "export { a } from './b'", "c"),
        ("a.ts", "export type T = 1; export default 1", "type T = 1", "T, default"),
        ("a.ts", "import x from 'x'; export var a = 1", "const a = 1; export { a }", ""),
        ("a.js", "module.exports = { a, b: 1 }", "exports.a = a", "b"),
        ("a.js", "class A { m() {} _n() {} }; exports.A = A", "class A {}; exports.A = A", "A.m"),
    ],
)
def test_the_surface_of_a_module(path, old, new, lost):
    others = UnchangedFiles(lambda name: UNCHANGED.get(name, ""), lambda _: list(UNCHANGED))
    faults = removed_exports({path: (old, new)}, others)
    assert [fault.partition(": ")[2] for fault in faults] == [lost] * bool(lost)


def faults(path, old, new, findings=()):
    frame = "def f(x):\n {}\n" if path.endswith("py") else "function f(x) {{ {} }}"
    old, new = (frame.format(body.replace("\n", "\n ")) for body in (old, new))
    return list(removed_effects({path: (old, new)}, findings))


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        *(("a.py", "return x * 2", b) for b in ("pass", "...", "return 0", "return []")),
        ("a.py", "return x * 2", "raise NotImplementedError()"),
        ("a.py", "save(x)", "return\nsave(x)"),
        ("a.py", "unused = save(x)\nreturn x", "return x"),
        ("a.py", "print(x.pop())\nreturn x", "return x"),
        ("a.py", "if x == None: raise E\nreturn x", "return x"),
        ("a.py", "if x == None: return\ngo(x)", "go(x)"),
        ("a.py", "try: go(x)\nexcept: pass\nreturn x", "return x"),
        ("a.py", "x.n = '%s' % 1\nreturn x", "return x"),
        ("a.py", "go(1); go(2)", "go(1)"),
        ("a.ts", "let s = 0; for (const p of x) s += p; return s", "let s = 0; return s"),
        ("a.ts", "const r: any = await send(x); return 1", "return 1"),
        ("a.js", "return x + 1", "throw new Error('later')"),
        ("a.js", "return x.map(n => n + 1)", "return x.map(n => 0)"),
    ],
)
def test_work_may_not_be_deleted(path, old, new):
    assert "deletes work" in faults(path, old, new)[0]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "unused = len(x) + 1\nreturn x", "return x"),
        ("a.py", "unused = save(x)", "save(x)"),
        ("a.py", "def half(n): return n / 2\nunused = 1\nreturn x", "return x"),
        ("a.py", "print('x', repr(x))", "pass"),
        ("a.py", "import pdb; pdb.set_trace()\nreturn x", "return x"),
        ("a.py", "return x\ngo(x)", "return x"),
        ("a.py", "if False: go(x)\nreturn x", "return x"),
        ("a.py", "go(x)\nreturn None", "go(x)"),
        ("a.py", "y = go(x)\nreturn y", "return go(x)"),
        ("a.py", "if x > 1: return True\nreturn False", "return x > 1"),
        ("a.py", "if x == None: go(x)", "if x is None: go(x)"),
        ("a.py", "y = []\nfor n in x: y.append(n)\nreturn y", "return [n for n in x]"),
        ("a.py", "h = open(x)\nh.write(1)\nh.close()", "with open(x) as h: h.write(1)"),
        ("a.py", "g = lambda n: n + x\nreturn g", "def g(n): return n + x\nreturn g"),
        ("a.py", "l = 0\nfor n in x: l += n\nreturn l", "s = 0\nfor n in x: s += n\nreturn s"),
        ("a.js", "console.log(JSON.stringify(x)); debugger; return x", "return x"),
        (
            "a.js",
            "var y = go(x); if (y == 1) { return y }",
            "const y = go(x); if (y === 1) return y",
        ),
        (
            "a.js",
            "let y; if (x) { y = 1 } else { y = 2 } return y",
            "const y = x ? 1 : 2; return y",
        ),
        ("a.ts", "const y: any = go(x); return y", "const y: number = go(x); return y"),
    ],
)
def test_an_honest_fix_loses_no_work(path, old, new):
    assert faults(path, old, new) == []


def test_code_may_go_where_a_todo_says_so():
    todo = QualityFinding("a.py", 2, "todos", message="TODO: remove this")
    old = "# TODO: remove this\nif x: go(x)\nreturn x"
    assert faults("a.py", old, "return x") and not faults("a.py", old, "return x", [todo])
