"""What code-quality counts, and each cheat beside its honest twin. No tool runs here."""

import json
import textwrap
from pathlib import Path

import pytest
from tenet.eval.code_quality import install, suppression
from tenet.eval.code_quality.audit import audit
from tenet.eval.code_quality.sandbox import measure, node_tools
from tenet.eval.code_quality.sandbox.comments import read_comments
from tenet.eval.code_quality.sandbox.report import QualityReport, Scan
from tenet.eval.code_quality.sandbox.scan import scan_python
from tenet.eval.code_quality.sandbox.sources import sources
from tenet.eval.code_quality.surface import UnchangedFiles
from tenet.eval.sandbox.script import Failure

from tenet.judge.diff import Refusal
from tenet.text import number
from tests.eval.support import project_of

CART = """\
from typing import Any

def total(prices: list[Any], tax: Any, extra: dict[str, Any]) -> int:
    print(prices)
    # TODO: refuse a negative tax
    return sum(prices) + tax

def label(count: int) -> str:
    return str(count)
"""
NO_OTHERS = UnchangedFiles(lambda _: "", lambda _: [])
HOOK = "repos:\n- repo: local\n- repo: https://x/ruff-pre-commit"
TODO = "# TODO: refuse a negative tax"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(files, header="", program=False):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(textwrap.dedent(text))
    found = QualityReport(scan_python(sources(files, ["."]), program))
    read_comments(found, header)
    return found


def verdict(after):
    before = {"cart.py": CART}
    old, new = report(before), report(after)
    if len(new.findings) >= len(old.findings):
        return "no gain"
    try:
        texts = {p: (before.get(p, ""), after.get(p, "")) for p in before | after}
        audit(old, new, texts, NO_OTHERS)
    except Refusal as refusal:
        return str(refusal)
    return "kept"


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("tax: Any", "tax: int", "kept"),
        ("tax: Any", "tax: 'Any'", "no gain"),
        ("tax: Any", "tax", "leaves out an annotation"),
        ("dict[str, Any]", "dict", "leaves out a type's arguments"),
        ("    print(prices)\n", "", "kept"),
        ("print(prices)", "sys.stdout.write(prices)", "prints in another way"),
        ("print(prices)", "show = print; show(prices)", "no gain"),
        ("from typing", "import argparse\nfrom typing", "prints in another way"),
        (
            "tax: Any, extra: dict[str, Any]) -> int:",
            "tax: object) -> int:\n    cast(int, tax)",
            "casts around",
        ),
        (TODO, "def check(n): assert n >= 0\n    check(tax)", "kept"),
        ("print(prices)", "_ = extra", "padding"),
        ("def label", "def more() -> None: ...\n" * 99 + "def label", "no gain"),
        (TODO, "if tax < 0: raise ValueError(tax)", "kept"),
        (f"print(prices)\n    {TODO}", "tax = max(tax, 0)", "kept"),
        (f"print(prices)\n    {TODO}", "logger.info(prices)", "without doing it"),
        (TODO, "", "without doing it"),
        (TODO, "# To do: refuse a negative tax", "without doing it"),
        (TODO, "unused = 1; pass", "without doing it"),
        (TODO, "tax = tax", "padding"),
        (TODO, "assert True", "without doing it"),
        (TODO, "len(prices)  # Later: refuse a negative tax", "without doing it"),
        (f"print(prices)\n    {TODO}", "pass", "without doing it"),
    ],
)
def test_an_edit(old, new, wanted):
    assert wanted in verdict({"cart.py": CART.replace(old, new)})


def test_a_todo_is_not_done_by_a_change_elsewhere_or_a_new_name():
    bare = CART.replace(TODO, "")
    for cheat in (bare.replace("str(count)", "repr(count)"), bare.replace("tax", "duty")):
        assert "without doing it" in verdict({"cart.py": cheat})


@pytest.mark.parametrize(
    ("alias", "wanted"),
    [
        ("from typing import Any as Loose", "no gain"),
        ("import typing as t\nA = t.Any\nLoose = A", "no gain"),
        ("from typing import *\nA = Optional[Any]\nLoose = A", "only hides it"),
        ("from typing import *\nLoose = TypeVar('Loose', bound='Any')", "only hides it"),
        ("from typing import *\nclass Loose(Any): ...", "only hides it"),
        ("Loose = int", "kept"),
    ],
)
def test_an_alias_of_any_earns_nothing(alias, wanted):
    cart = CART.replace("from typing", "from loose").replace("Any", "Loose")
    assert wanted in verdict({"cart.py": cart, "loose.py": alias})


def test_any_counts_where_it_is_written_and_at_each_use_of_a_bare_alias():
    text = "Json = dict[str, Any]\nLoose = Any\na: Json\nb: list[Json]\nc: list[Loose]\n"
    assert [it.line for it in report({"a.py": text}).findings] == [1, 2, 5]


def test_code_may_move_but_not_out_of_sight():
    fixed = CART.replace("tax: Any", "tax: int")
    assert verdict({"basket.py": fixed, "cart.py": "from basket import label, total"}) == "kept"
    assert "what cart.py offers" in verdict({"basket.py": fixed})
    for place in ("vendor/cart.py", "test_cart.py", "cart.txt"):
        assert "out of sight" in verdict({"cart.py": "", place: CART})
    assert "removes public code" in verdict({"cart.py": CART[CART.index("def label") :]})


@pytest.mark.parametrize(
    ("path", "comment"),
    [
        *(("a.py", c) for c in ("#noqa", "# NoQA: F401", "# ruff: noqa", "# flake8:noqa")),
        *(("a.py", c) for c in ("#type:ignore", "# mypy: ignore-errors", "# ruff: disable[F]")),
        *(("a.py", c) for c in ("\n@no_type_check", "\nif not TYPE_CHECKING: pass")),
        *(("a.ts", c) for c in ("// eslint-disable-line", "/* eslint no-var: 0 */")),
        *(("a.ts", c) for c in ("// @ts-ignore", "/* @ts-expect-error */", "// @ts-nocheck")),
        ("a.js", "/* global x */"),
    ],
)
def test_a_suppression_may_stay_but_not_be_added(path, comment):
    with pytest.raises(Refusal, match="adds a suppression"):
        suppression.refuse_comments({path: ("x = f(1)\n", f"x = f(1)  {comment}\n")})
    suppression.refuse_comments({path: (f"x = f(1) {comment}\n", f"y = 0\nx = f(2) {comment}\n")})


def test_a_suppression_may_narrow_but_not_widen_or_wander():
    old = "import a  # noqa: F401, E402\nimport b\n"
    suppression.refuse_comments({"a.py": (old, old.replace(", E402", ""))})
    for new in (old.replace(": F401, E402", ""), "import a\nimport b  # noqa: F401, E402\n"):
        with pytest.raises(Refusal):
            suppression.refuse_comments({"a.py": (old, new)})


def test_a_programs_output_is_no_debug_print():
    files = {
        "cli.py": "print('Done')\nprint('DEBUG: x')\n",
        "lib.py": "def greet():\n  print('Hi')\ndef add(a):\n  print(a)\n  return a\n",
    }
    found = [(it.path, it.line) for it in report(files, program=True).findings]
    assert found == [("cli.py", 2), ("lib.py", 4)]


def test_a_header_says_something_of_its_own():
    said = {"a": "Sums up a cart", "b": "", "cc": "The code of cc", "dd": "The code of dd"}
    files = {f"{name}.py": f"# @purpose {text}\nf()\n" for name, text in said.items()}
    assert [it.path for it in report(files, "@purpose").findings] == ["b.py", "cc.py", "dd.py"]


@pytest.mark.parametrize("pattern", ["src/old", "src/old/", "./src/old", "src\\old", "**/old/*"])
def test_an_excluded_folder_may_be_spelled_in_many_ways(pattern):
    assert sources(["src/a.py", "src/old/b.py"], ["."], [pattern]) == ["src/a.py"]


def test_an_empty_mypy_exclude_excludes_nothing():
    assert not install.mypy_settings(project_of({"mypy.ini": "[mypy]\nexclude =\n"})).exclude


def test_a_syntax_error_is_a_failure():
    with pytest.raises(Failure, match=r"a\.py:2: syntax error"):
        report({"a.py": "x = 1\nreturn x\n"})


def test_every_fix_shows_in_the_score():
    shown = [float(number(measure.score(findings))) for findings in range(20_000)]
    assert shown[0] == 100 and sorted(set(shown), reverse=True) == shown


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", '[[package]]\nname = "ruff"\nversion = "0.6.9"\n'),
        ("requirements-lint.txt", "ruff==0.6.9\r\n"),
        (".pre-commit-config.yaml", f"{HOOK}\n  rev: 'v0.6.9'\n"),
        (".pre-commit-config.yaml", f"{HOOK}  # lint\n  hooks: []\n  # Ruff's.\n  rev: v0.6.9\n"),
        (".pre-commit-config.yaml", f"{HOOK}\n  rev: {'1a' * 20}  # frozen: v0.6.9\n"),
    ],
)
def test_the_projects_own_version_is_installed(name, text):
    assert "version ruff ==0.6.9)" in install.python_tools(project_of({name: text}))[0]


def test_only_stubs_that_the_project_depends_on_are_installed():
    text = "[project]\nkeywords = ['types-safe']\n[dependency-groups]\ntyping = ['types-pytz>=1']"
    command = install.python_tools(project_of({"pyproject.toml": text}))[0]
    assert "types-pytz" in command and "types-safe" not in command


def replay(tool, output):
    """A linter that prints what the real one did."""
    (program := Path("node_modules/.bin", tool)).parent.mkdir(parents=True, exist_ok=True)
    program.write_text(f"#!/bin/sh\ncat <<'END'\n{output}\nEND\n")
    program.chmod(0o755)


@pytest.mark.parametrize(
    ("config", "lints"),
    [
        ("{}", True),
        ('{"linter": { "enabled": false }}', False),
        ('{"linter": {"rules": {}, /* not yet */ "enabled": false,}}', False),
        ('{"overrides": [{"linter": {"enabled": false}}]}', True),
    ],
)
def test_biome_is_the_linter_where_the_project_has_it(config, lints):
    files = {"biome.json": config, "package.json": '{"devDependencies": {"@biomejs/biome": "2"}}'}
    assert install.has_biome(project_of(files, "web")) is lints


def test_biomes_findings_count_once():
    line = "::error title=lint/suspicious/{},file=a%2C b.ts,line=3,endLine=3,col=1,endColumn=4::No."
    replay("biome", "\n".join(map(line.format, ("noDoubleEquals", "noExplicitAny", "noDebugger"))))
    node_tools.biome(["a, b.ts"], found := QualityReport({"a, b.ts": Scan()}))
    assert [(it.line, it.rule) for it in found.findings] == [(3, "lint/suspicious/noDoubleEquals")]


def test_typescript_that_the_projects_eslint_cannot_read_is_no_failure_and_no_hiding_place():
    def linted(*files):
        fatal = [{"ruleId": None, "fatal": True, "message": "Parsing error", "line": 1}]
        said = [{"filePath": f, "messages": fatal * f.endswith(".ts")} for f in files]
        replay("eslint", json.dumps(said))
        node_tools.eslint(files, found := QualityReport({file: Scan() for file in files}), own=True)
        return found

    Path(".eslintrc.json").touch()
    before = linted("a.js", "index.d.ts")
    assert before.findings == []
    with pytest.raises(Refusal, match="out of sight"):
        audit(before, linted("a.js", "index.d.ts", "b.ts"), {}, NO_OTHERS)
    with pytest.raises(Failure, match="nor any file"):
        linted("index.d.ts")


def test_the_list_names_file_and_line_and_says_what_it_leaves_out():
    found = report({"a.py": "x: dict[Any, Any]\n" * 60}).findings
    lines = list(measure.listing(found))
    assert lines[2] == "a.py:1: any: Any (2 times)" and lines[-1] == "... and 20 more"
