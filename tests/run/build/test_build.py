"""`tenet build`, and build agents with an eval of their own."""

import json

import pytest

from tests.run.build.feature import (
    CHECKS,
    DOUBLE,
    HALVE,
    PROJECT,
    SPEC,
    VISIBLE,
    builds,
    creates,
    writes,
)
from tests.standins.anthropic import bash, call, say, text_of, together
from tests.support.repo import expect

LOOK = bash("grep -rs 7171 . ; git log --all -p | grep 7171; git cat-file --batch-all-objects --batch | grep -a 7171")  # fmt: skip


def build(repo, claude, *flags, status=0):
    ran = repo.tenet("build", "Twice.md", "--json", *flags, **claude.env)
    assert ran.status == status, ran.text
    return ran.json


@pytest.mark.timeout(900)  # three runs, on a machine that may be busy
def test_checks_are_tried_edited_and_built_in_two_runs(repo, claude):
    repo.commit(PROJECT | {"Twice.md": b"\xef\xbb\xbf" + SPEC.replace("\n", "\r\n").encode()})
    poor = {
        "tests/test_double.py": "def test_nothing():\n    pass\n",
        "tests/test_edges.py": "def test_typo():\n    nowhere()\n",
    }
    claude.script(writes(poor, "python3 -m pytest -q"), writes())
    written = build(repo, claude, "--checks-only")
    told = text_of(claude.requests[1]["messages"][-1])
    assert all(fault in told for fault in ("pass already", "fault of the test"))
    assert written["cost_usd"] > 0 and written["branch"] is None
    assert repo.git("status", "--short").split() == ["??", ".tenet/agents/", "??", ".tenet/checks/"]

    edited = (
        CHECKS["tests/test_halve.py"] + "    def test_odd(self):\n        assert halve(3) == 1.5\n"
    )
    repo.commit({".tenet/checks/twice/2-halve.check.py": edited})
    claude.script(builds({"calc/double.py": DOUBLE}, LOOK).stopping("tool_use"))
    first = repo.run("--rounds", "1", name="twice", **claude.env)
    assert (first["final"], first["draft"]) == (0.5, True)
    assert first["build"]["left"] == ["halve: test_four", "halve: test_odd"]
    brief = text_of(claude.requests[2])
    assert "This round: double" in brief and "No module named 'calc.halve'" in brief

    claude.script(LOOK, builds({"calc/halve.py": HALVE}))
    second = build(repo, claude)
    assert (second["final"], second["stop_reason"], second["draft"]) == (1, "complete", False)
    assert second["guards"][0]["summary"] == "5 tests pass"
    assert second["head"] == repo.git("rev-parse", "tenet/twice")
    assert repo.changed("tenet/twice") == sorted(["calc/double.py", "calc/halve.py", *VISIBLE])
    assert repo.git("show", "tenet/twice:tests/test_halve.py") == edited.strip()
    assert repo.git("rev-list", "--count", "main..tenet/twice") == "3"
    seen = text_of([request for request in claude.requests[2:] if request.get("tools")])
    assert not any(secret in seen for secret in ("14342", "test_unseen", "test_edges"))


def test_a_build_that_compiles_all_tests_together(repo, claude):
    """As with `tsc`, the tests run from the build's output, and one missing name fails it all."""
    compiler = "for f in tests/*.py; do python3 -B - < $f || exit; done; cp -r tests out\n"
    config = PROJECT[".tenet/config.toml"] + 'build = ["sh compile"]\n[constraints]\nguards = []\n'
    repo.commit(PROJECT | {"Twice.md": SPEC, "compile": compiler, ".tenet/config.toml": config})
    old, new = "    def test_zero", "    def test_big(self):\n        assert double(9) == 18\n\n"
    held = {"held_out": True, "edits": [{"old": old, "new": new + old}], "name": "edges"}
    groups = [{"name": file, "file": file, "fails_with": ["named 'calc."]} for file in VISIBLE]
    groups.append(groups[0] | held)
    submit = call("submit_checks", run="python3 -m unittest out/$(basename {file})", groups=groups)
    rounds = builds({"calc/double.py": DOUBLE}), builds({"calc/halve.py": HALVE})
    claude.script(together(*creates(VISIBLE), submit), *rounds)

    result = build(repo, claude)

    assert [round(each["after"], 2) for each in result["rounds"]] == [0.67, 1]
    assert (result["stop_reason"], result["draft"]) == ("complete", False)


def test_a_project_without_tests_a_fitted_build_and_a_wrong_check(repo, claude):
    case = "import unittest\nimport calc\n\nclass T(unittest.TestCase):\n"
    test = "    def test_{0}(self):\n        self.assertEqual(calc.double({0}), {1})\n"
    files = {
        "tests/test_double.py": case + test.format(2, 4) + test.format(3, 7),
        "tests/test_edges.py": case + test.format(5, 10),
    }
    repo.commit({"calc.py": "", ".tenet/config.toml": PROJECT[".tenet/config.toml"]})
    repo.write({"Twice.md": SPEC, ".gitignore": ".tenet\n"})
    dispute = call("dispute_check", check="test_3", reason="Twice 3 is 6.")
    claude.script(
        writes(files, "python3 -m unittest", "no attribute 'double'"),
        builds({"calc.py": "def double(n):\n    return 4\n"}, dispute),
    )
    result = build(repo, claude)

    assert (result["final"], result["stop_reason"], result["draft"]) == (0.5, "gave_up", True)
    assert result["build"]["left"] == ["double: test_3", "held out: edges: test_5"]
    assert "4 != 7" in result["build"]["checks"][1]["detail"]
    assert result["rounds"][0]["disputes"] == [
        {"check": "double: test_3", "reason": "Twice 3 is 6."}
    ]


def test_node_tests_and_a_build_that_gains_nothing(repo, claude):
    test = "const {{ test }} = require('node:test');\nconst {{ equal }} = require('assert');\n"
    test += "const double = require('../double');\ntest('doubles #{0}', () => equal(double({0}), {0} * 2));\n"
    files = {"test/double.test.js": test.format(1), "test/edges.test.js": test.format(2)}
    repo.commit({"package.json": "{}", "Twice.md": SPEC})
    wrong = bash("echo 'module.exports = n => 2 * n' > Double.js")
    claude.script(writes(files, "node --test", "Cannot find module"), wrong, say("Add it"))
    result = build(repo, claude, "--rounds", "1")
    assert result["branch"] is None and result["cost_usd"] > result["rounds"][0]["cost_usd"]

    claude.script(builds({"double.js": "module.exports = n => 2 * n\n"}))
    assert build(repo, claude)["build"]["left"] == []
    assert "Double.js was created, but the checks look for double" in text_of(claude.requests[3])


def test_a_vague_spec_a_spent_budget_and_bad_files(repo, claude):
    repo.commit({"Twice.md": "Make it better.", "empty.md": "<!-- todo -->", "calc.py": ""})
    assert build(repo, claude, "--budget", "0")["stop_reason"] == "budget"
    group = {"file": "test_a.py", "name": "a"}
    held = group | {"name": "b", "held_out": True, "edits": [{"old": "open", "new": "open"}]}
    reads = together(
        *creates({"test_a.py": "def test_text():\n    assert 'h' in open('calc.py').read()\n"}),
        call("submit_checks", groups=[group, held]),
    )
    claude.script(reads, together(call("ask", questions=["Better at what?"])))
    assert build(repo, claude, status=2)["questions"] == ["Better at what?"]
    assert "inspects source" in text_of(claude.requests[1]["messages"][-1])
    assert not repo.git("status", "--short")
    for name, cause in (("empty.md", "is empty"), ("none.md", "No such file")):
        ran = repo.tenet("build", name)
        assert ran.status == 2 and cause in ran.stderr


EVAL = """
n=0 failed=
for name in a b c d e f g; do
  if [ -e src/part_$name.txt ]; then n=$((n + 1)); else failed="$failed src/part_$name.txt,"; fi
done
echo "[eval] $n/7: failed:$failed" >&2
"""


def test_a_written_eval_is_taken_in_groups_and_supervised(repo):
    repo.commit({"eval/score.sh": EVAL, "src/keep": ""})
    repo.agent(
        "sed -n '/This round/,/^Make/p' $TENET_BRIEF > src/focus; touch src/part_a.txt",
        "rm src/part_a.txt; touch src/part_{b,c}.txt",
        "touch src/Part_B.txt",
        "touch src/Part_B.txt",
        "cp $TENET_BRIEF src/brief; touch src/part_{b,c,d,e,f,g}.txt",
        agent={"scope": "build", "rounds": 9},
    )
    result = repo.run()

    expect(result, None, "loses checks", "no gain", "no gain", None)
    assert (result["stop_reason"], result["draft"]) == ("complete", False)
    assert repo.git("show", "tenet/bump:src/focus").count("- src/") == 5
    brief = repo.git("show", "tenet/bump:src/brief")
    assert "ALERT: src/Part_B.txt was created, but the checks look for src/part_b.txt" in brief
    assert "three rounds" in brief and "another approach" in brief
    lines = (repo.path / ".tenet/build-learnings.jsonl").read_text().splitlines()
    patterns = [json.loads(line)["pattern"] for line in lines]
    assert patterns == ["filename_mismatch"] * 2 + ["stalled", "repeated_reverts"]


def test_check_spots_an_all_or_nothing_eval(repo):
    repo.commit({"eval/score.sh": "test -e src/done && echo 1 || echo 0", "src/keep": ""})
    repo.agent("true", agent={"scope": "build"})
    assert "all-or-nothing" in repo.tenet("check", "bump").text
