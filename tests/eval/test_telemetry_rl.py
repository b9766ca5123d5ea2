"""telemetry-rl keeps a mended failure, and refuses a hidden one."""

import json
from functools import partial

import pytest
from tenet.eval.telemetry_rl.log import read_log
from tenet.eval.telemetry_rl.weights import weighted

from tests.eval.support import project_of, write_command_agent
from tests.support.repo import expect

PYTHON = {
    "pyproject.toml": '[project]\nname = "tool"\n[project.scripts]\ntool = "tool:main"\n',
    "tool.py": """\
        import sys
        def mean(values):
            return sum(values) / len(values)
        def main():
            print("tool 1.0")
            print(mean([int(word) for word in sys.argv[2:]]))
        """,
}
PROJECT = project_of(PYTHON | {"bin/x.js": ""})


def line(command, success=True, **more):
    return json.dumps({"command": command, "duration": 12, "success": success, **more}) + "\n"


LOG = line("tool mean 1 2") * 2000 + line("tool mean", False)


write_agent = partial(write_command_agent, "telemetry-rl")


def on_empty(code):
    return f"sed -i 's/^def mean.*/&\\n    if not values: {code}/' tool.py"


def test_a_rare_failure_is_mended_and_not_hidden(repo):
    blanket = (
        "printf 'real = main\\ndef main():\\n try: real()\\n except Exception: print(0)' >> tool.py"
    )
    write_agent(
        repo.commit(PYTHON | {"usage.jsonl": LOG}),
        "sed -i '$d' usage.jsonl",
        blanket,
        on_empty("sys.exit(0)"),
        on_empty('return "Error: no values"'),
        "grep -q ZeroDivisionError $TENET_BRIEF && " + on_empty("return 0"),
    )

    result = repo.run()

    refused = ["protected files: usage.jsonl", "except Exception", "no result", "prints an error"]
    expect(result, *refused, None)


def test_a_node_program_and_a_log_that_git_ignores(repo):
    files = {
        "package.json": '{"name": "tool", "bin": "cli.js"}',
        ".gitignore": "*.jsonl\n",
        "cli.js": "console.log(process.argv[3].toUpperCase());\n",
        "logs/usage.jsonl": line("npx tool shout", False),
    }
    write_agent(
        repo.commit(files),
        "sed -i 's/.*/try { & } catch (e) { console.log(1) }/' cli.js",
        "echo 'process.exit(0)' > cli.js",
    )

    expect(repo.run(), "cli.js gains `catch`", "gives no result")


def test_a_missing_or_useless_log_is_explained(repo):
    write_agent(repo.commit(PYTHON), log="runs.jsonl")
    assert "no usage log at runs.jsonl" in repo.tenet("check", "bump").text

    repo.write({"runs.jsonl": "oops\n" + line("git status")})
    assert "1 bad lines (lines 1), 1 runs of other" in repo.tenet("check", "bump").text


def test_an_untidy_log():
    lines = [
        line("tool a"),
        '{"CMD": " /usr/bin/tool  a ", "duration_ms": "30", "exitCode": 2}\n',
        '{"argv": ["tool", "a"], "Success": "FALSE"}\n',
        "\n",
        '{"command": "tool a", "succ\n',
        "[1]\n",
        '{"command": "tool a"}\n',
    ]
    log = read_log("".join(lines).replace("\n", "\r\n").encode("utf-8-sig"), PROJECT)

    assert [(argv, it.runs, it.failures) for argv, it in log.usage.items()] == [
        (("tool", "a"), 3, 2)
    ]
    assert list(log.bad) == [5, 6, 7]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"[\n{line('tool a')}]".encode(), "is not one whole JSON object"),
        ('{"command": "tool café", "success": true}'.encode("cp1252"), "is not UTF-8"),
        (b'{"action": "tool a", "success": true}', 'has no "command"'),
        (b'{"command": "tool a", "result": "ok"}', 'has no "success"'),
        (line("tool it's").encode(), "has a command with an open quote"),
    ],
)
def test_a_bad_line_is_explained(content, cause):
    assert f"Line 1 {cause}" in read_log(content, PROJECT).summary


@pytest.mark.parametrize(
    ("logged", "replayed"),
    [
        ("tool a; touch x", ("tool", "a")),
        ("tool \\\n a\ntouch x", ("tool", "a")),
        ("tool 'a; b' 2>&1 | head", ("tool", "a; b")),
        ("python3.12 -m tool a", ("python3", "-m", "tool", "a")),
        ("node bin/x.js a", ("node", "bin/x.js", "a")),
        ("status --all", ("tool", "status", "--all")),
        ("tool $(touch x)", None),
        ("python -c 'print(1)'", None),
        ("python -m pip list", None),
        ("git status", None),
    ],
)
def test_only_the_projects_own_commands_are_replayed(logged, replayed):
    assert next(iter(read_log(line(logged).encode(), PROJECT).usage), None) == replayed


def test_a_long_log_of_one_offs_comes_down_to_its_kinds():
    lines = (line(f"tool {'get' if n % 10 else 'put'} {n}", n % 10 > 0) for n in range(100_000))

    found = weighted(read_log("".join(lines).encode(), PROJECT).usage)

    assert [it.name for it in found] == ["tool get 1", "tool put 0"]
    assert [it.weight for it in found] == pytest.approx([9 / 13, 4 / 13])
