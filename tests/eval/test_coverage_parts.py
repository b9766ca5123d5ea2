import json
import subprocess

import pytest
from tenet.eval.sandbox.paths import NODE, PYTHON
from tenet.eval.sandbox.script import Failure
from tenet.eval.test_coverage.change import _read_rerun
from tenet.eval.test_coverage.mutants import mutants
from tenet.eval.test_coverage.sandbox.reports import read_report
from tenet.eval.test_coverage.sandbox.sources import is_test, sources

from tenet.languages import language_of
from tenet.languages.results import Case, Status
from tenet.workspace.sandbox.process import Output

LCOV = "\ufeffTN:\r\nSF:{}\r\nDA:1,3\r\nDA:2,0\r\nBRDA:1,0,0,1\r\nBRDA:1,0,1,-\r\nend_of_record\r\n"
COBERTURA = """<coverage><sources><source>/w/src</source></sources><class filename="{}">
<methods><method><lines><line number="9" hits="1"/></lines></method></methods>
<lines><line number="1" hits="3" condition-coverage="50% (1/2)"/><line number="2" hits="0"/></lines>
</class></coverage>"""


@pytest.mark.parametrize("form", [LCOV, COBERTURA])
@pytest.mark.parametrize(
    "name", ["/w/src/a/b.go", "a/b.go", "example.com/m/src/a/b.go", "src\\a\\b.go"]
)
def test_reports_name_files_in_many_ways(form, name):
    ((path, file),) = read_report(
        form.format(name).encode(), ".", "/w", {"src/a/b.go", "c.go"}
    ).items()

    assert (path, file.lines) == ("src/a/b.go", {1: True, 2: False})
    assert list(file.branches.values()) == [True, False]


def test_a_broken_report_is_no_figure():
    with pytest.raises(Failure, match="neither LCOV nor Cobertura"):
        read_report(b"SF:a\nDA:x", ".", "/w", {"a"})


@pytest.mark.parametrize(
    ("suffixes", "source", "rest"),
    [
        (
            PYTHON,
            "p/a.py p/scripts/b.py p/test.py top.py",
            "setup.py docs/conf.py tests/x.py p/test_a.py",
        ),
        (PYTHON, "extra/__init__.py src/p/a.py", "release.py examples/x/__init__.py"),
        (NODE, "index.js lib/a.js", "test.js jest.config.js .eslintrc.js index.d.ts lib/a.spec.js"),
        (
            NODE,
            "p/a/src/x.ts",
            "p/a/package.json p/a/make.ts examples/b/package.json examples/b/i.ts",
        ),
    ],
)
def test_evident_source(suffixes, source, rest):
    paths = [path for path in f"{source} {rest}".split() if not is_test(path)]

    assert sources(paths, suffixes, []) == source.split()


@pytest.mark.parametrize("value", ["1", "'é'", "[]", "(1, 2)", "b'a'", "{'a': 1}", "{}", "False"])
def test_a_python_mutant_returns_another_value_of_the_same_type(value):
    text, names = f"def f():\n    é = 0; return {value}\n", {}

    exec(mutants("a.py", text)[2][-1].applied_to(text), names)

    assert names["f"]() != eval(value) and type(names["f"]()) is type(eval(value))


def test_each_javascript_mutant_parses_and_changes_the_result():
    text = """const f = (n) => {
      // return 1 + 2
      if (n === 0) throw "if (1) return";
      return [n]
        .map((x) => x * 3, null);
    };"""
    found = mutants("a.js", text)
    texts = [text, *(mutant.applied_to(text) for line in found.values() for mutant in line)]
    tries = "; return [0, 2].map(n => { try { return f(n) } catch (e) { return e } })"
    script = f"for (const t of {json.dumps(texts)}) console.log(JSON.stringify(Function(t + '{tries}')()))"

    first, *rest = subprocess.check_output(["node", "-e", script], text=True).splitlines()

    assert sorted(found) == [3, 4, 5]
    assert len(rest) == 8 and first not in rest


@pytest.mark.parametrize(
    ("file", "command", "error", "asserted"),
    [
        ("a.py", "pytest", "assert 1 == 2", True),
        ("a.py", "pytest", "ValueError: a\nAssertionError: Regex pattern did not match.", True),
        ("a.py", "pytest", "TypeError: no len()", False),
        ("a.js", "jest", "TypeError: x is null\n  at expect(a)", False),
        ("a.js", "ava", "Error\n  at true (file:///w/node_modules/ava/lib/assert.js:7:1)", True),
        ("a.js", "ava", "Error thrown in test\nTypeError: x is null", False),
    ],
)
def test_a_mutant_is_caught_by_an_assertion_and_not_by_a_crash(file, command, error, asserted):
    suite = language_of(file).suite_for(command)

    rerun = _read_rerun(suite, Output(1, ""), {"t": Case(Status.FAILED, error)}, lambda *_: False)

    assert rerun.asserted == ({"t"} if asserted else set())
