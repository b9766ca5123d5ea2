import json

import pytest

from tenet.judge.findings import new_findings
from tenet.judge.guard_steps import GuardStep
from tenet.workspace.project import Project
from tenet.workspace.sandbox.process import Output
from tests.support.repo import COUNTER, expect

# How each tool prints one finding, and then its total.
TOOLS = {
    "ruff check .": (
        "F401 [*] `{name}` imported but unused\n --> {path}:{line}:8\n  |\n{line} | import a.py\n  |\n",
        "Found {count} errors.",
    ),
    "mypy .": ('{path}:{line}: error: Name "{name}" is not defined', "Found {count} errors"),
    "eslint .": (
        "\n/work/{path}\n  {line}:7  error  '{name}' is never used  no-unused-vars",
        "✖ {count} problems",
    ),
    "tsc": ("{path}({line},1): error TS2304: Cannot find name '{name}'.", ""),
    "go vet ./...": ("# example\n./{path}:{line}:2: {name} is unreachable", ""),
    "cargo clippy": ("error: unused variable: `{name}`\n  --> {path}:{line}:9", "{count} errors"),
    "./own-rules": ("{path}:{line}: {name} is banned", ""),
}
SCRIPTS = {"lint": "eslint . && prettier -c 'a && b'", "test": "pnpm lint && vitest run"}
FILES = dict.fromkeys(["a.py", "lib/b.py", "my notes.md", "pyproject.toml", "run.sh"], "") | {
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "web/package.json": json.dumps({"scripts": {"pretest": "tsc", "test": "jest"}}),
    "Makefile": "all: lint unit\nlint:\n\t@ruff check .\n\tmypy .\nunit:\n\t$(PY) -m pytest\n",
    "both.sh": "set -e\nruff check .\npytest\n",
}
PROJECT = Project(FILES, lambda path: FILES[path].encode())


def read(command, text, status=1):
    return GuardStep(command, PROJECT).findings(Output(status, text), "/work")


def printed(command, *found):
    each, total = TOOLS[command]
    lines = [each.format(path=path, line=line, name=name) for path, line, name in found]
    return read(command, "\n".join([*lines, total.format(count=len(found))]))


@pytest.mark.parametrize("tool", TOOLS)
def test_only_a_finding_that_the_base_lacks_is_new(tool):
    x, y = ("a.py", 3, "x1"), ("lib/b.py", 9, "y")
    base = printed(tool, x, y)

    def new(*found):
        return [finding.path for finding in new_findings(base, printed(tool, *found))]

    assert len(base) == 2
    assert new(("lib/b.py", 120, "y"), ("a.py", 14, "x1")) == new(y) == []
    assert new(x, y, ("a.py", 5, "x1")) == new(("a.py", 3, "x2"), y) == ["a.py"]
    assert new(("lib/b.py", 3, "x1"), y) == ["lib/b.py"]


@pytest.mark.parametrize("form", ["[warn] {}", "would reformat /work/{}", "{}"])
def test_a_format_check_names_only_files(form):
    found = read("prettier -c a.py *.md", "\n".join(map(form.format, ["a.py", "my notes.md"])))

    assert [finding.path for finding in found] == ["a.py", "my notes.md"]


@pytest.mark.parametrize(
    ("command", "text", "status"),
    [
        (
            "mypy .",
            'a.py:1: error: x\nTraceback (most recent call last):\n  File "a.py", line 1',
            1,
        ),
        ("mypy .", "a.py:1: error: x", 137),
        ("ruff check .", "Failed to parse /work/pyproject.toml", 2),
        ("go test ./...", "./a.py:3:2: undefined: x", 1),
        ("bash both.sh", "a.py:1:1: F401 unused", 1),
        ("bash run.sh", "run.sh: line 3: cd: gone: No such file or directory", 1),
        ("./compare", "a.py gives 2 wrong answers", 1),
    ],
)
def test_a_crash_or_a_broken_test_command_has_no_findings(command, text, status):
    assert read(command, text, status) == []


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ("npm test -- -u", ["eslint .", "prettier -c 'a && b'", "vitest run -u"]),
        ("cd web && yarn test", ["tsc", "jest"]),
        ("make all", ["ruff check .", "mypy .", "make unit"]),
        ("a && b || c", ["a && b || c"]),
    ],
)
def test_a_guard_is_split_into_its_steps(command, lines):
    assert [step.line for step in GuardStep(command, PROJECT).split()] == lines


def test_tests_behind_a_red_linter_are_run_and_compared(repo):
    files = {
        "src/old.txt": "".join(f"BAD {'x' * 90}\n" for _ in range(200)),
        "lint.sh": "! grep -Hn BAD src/*.txt",
        "Makefile": "check:\n\tbash lint.sh && bash tap.sh\n",
        "tap.sh": "echo 1..1; test -e src/bug && echo 'not ok 1 - a' && exit 1; echo 'ok 1 - a'",
    }
    win = "echo 2 > src/value.txt"
    repo.commit(COUNTER | files).agent(
        f"{win}; sed -i '100i BAD too' src/old.txt",
        f"{win}; touch src/bug",
        f"{win}; sed -i '1i fine' src/old.txt; mv src/old.txt src/moved.txt",
        constraints={"guards": ["make check"]},
    )

    result = repo.run()

    expect(result, "has 1 new finding: src/old.txt:100:BAD too", "`make check` fails a", None)
    assert result["guards"][0]["summary"] == "1 test passes; 200 findings, none of them new"


@pytest.mark.parametrize("line", ["tsd", "npx knip", "python -m bandit -r .", "eslint ."])
def test_what_ci_calls_a_check_is_not_run_again_as_a_test(line):
    assert GuardStep(line, PROJECT).is_checker
    assert not GuardStep(f"{line}; pytest", PROJECT).is_checker
