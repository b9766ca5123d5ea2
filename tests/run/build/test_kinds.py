"""Bugs, and changes of no behaviour: what is checked, and what is delivered."""

import pytest

from tests.run.build.feature import PROJECT, builds, creates
from tests.run.build.test_build import build
from tests.standins.anthropic import call, text_of, together

CASE = "import unittest\n\nimport calc\n\n\nclass T(unittest.TestCase):\n"
SIGN = "def sign(n):\n    return 1\n"
FIXED = "def sign(n):\n    if n == 0:\n        return 0\n    return 1 if n > 0 else -1\n"
# It refuses debugging output, and asks for a changelog once the regression test is there.
LINT = """\
! grep -Hn 'print(' test_calc.py || exit 1
! grep -q test_large test_calc.py || test -e CHANGES || { echo 'calc.py:1: no changelog'; exit 1; }
"""


def case(name, n, expected):
    return f"    def test_{name}(self):\n        self.assertEqual(calc.sign({n}), {expected})\n\n"


def test_a_bug_changes_a_test_in_its_file_and_a_guard_is_mended(repo, claude):
    settings = "format = ['sed -i s/[[:space:]]*$// test_calc.py']\n[constraints]\n"
    settings += "guards = ['python3 -m unittest', 'sh lint']\n"
    old = CASE + case("positive", 2, 1) + case("negative", -2, 1)
    new = CASE + case("positive", 2, 1) + case("negative", -2, -1) + case("large", 99, 1)
    config = {".tenet/config.toml": PROJECT[".tenet/config.toml"] + settings}
    config |= {"NEWS.md": "# News\n", "CONTRIBUTING.md": "Add a line to the changelog.\n"}
    repo.commit(config | {"calc.py": SIGN, "test_calc.py": old, "lint": LINT, "Twice.md": "Signs"})
    group = {"file": "test_calc.py", "fails_with": ["!=", "no changelog"]}
    held = [{"old": "    def test_large", "new": case("zero", 0, 0) + "    def test_large"}]
    groups = [group | {"name": "sign"}, group | {"name": "more", "held_out": True, "edits": held}]
    submit = call("submit_checks", kind="bug", run="python3 -m unittest", groups=groups)
    claude.script(
        together(*creates({"test_calc.py": new + "print(1)\n"}), submit),
        together(*creates({"test_calc.py": new.replace("99, 1)", "99, 1)  ")}), submit),
        builds({"calc.py": FIXED, "test_calc.py": old.replace("-2", "3")}),
        builds({"test_calc.py": old}),
        builds({"CHANGES": "Signs are right.\n"}),
        builds({"NEWS.md": "# News\n\nSigns are right.\n"}),
    )
    result = build(repo, claude)

    said = [text_of(request["messages"][-1]) for request in claude.requests]
    assert "`sh lint` refuses this: test_calc.py:" in said[1]
    assert "+    def test_large" in text_of(claude.requests[2])
    assert "changes or repeats the checks" in said[3] and "no changelog" in said[4]
    assert "wants a changelog entry in NEWS.md" in said[5]
    assert not any("test_zero" in text_of(request) for request in claude.requests[2:6])
    assert (result["stop_reason"], result["draft_reasons"]) == ("complete", [])
    assert (result["build"]["kind"], result["baseline"]) == ("bug", 0.5)
    assert repo.changed("tenet/twice") == ["CHANGES", "NEWS.md", "calc.py", "test_calc.py"]
    # Only the held-out test takes the branch for zero, so it is delivered too.
    delivered = new.replace(held[0]["old"], held[0]["new"])
    assert repo.git("show", "tenet/twice:test_calc.py") == delivered.strip()


@pytest.mark.parametrize("held_in", ["test_calc.py", "test_more.py"])
def test_a_held_out_edit_of_a_new_test_file_is_run(repo, claude, held_in):
    repo.commit(
        {".tenet/config.toml": PROJECT[".tenet/config.toml"], "calc.py": "", "Twice.md": "A"}
    )
    group = {"file": "test_calc.py", "fails_with": ["sign"]}
    held = [{"old": "    def test_two", "new": case("nine", 9, 1) + "    def test_two"}]
    more = {"name": "more", "file": held_in, "held_out": True, "edits": held}
    groups = [group | {"name": "sign"}, group | more]
    submit = call("submit_checks", kind="feature", run="python3 -m unittest", groups=groups)
    claude.script(
        together(
            *creates(dict.fromkeys(["test_calc.py", held_in], CASE + case("two", 2, 1))), submit
        ),
        builds({"calc.py": SIGN}),
    )
    result = build(repo, claude)

    assert {check["passed"] for check in result["build"]["held_out"]} == {True}
    assert result["draft_reasons"] == []


def test_checks_keep_the_rules_and_the_builder_s_test_is_no_held_out_one(repo, claude):
    settings = "[constraints]\nreadonly = ['test_fixed.py', 'NEWS.md']\n"
    old = CASE + case("two", 2, 1) + case("nought", 0, 1)
    files = {"calc.py": SIGN, "test_calc.py": old, "test_fixed.py": old, "Twice.md": "Signs"}
    files |= {"NEWS.md": "# News\n", "CONTRIBUTING.md": "Add a line to the changelog.\n"}
    repo.commit(files | {".tenet/config.toml": PROJECT[".tenet/config.toml"] + settings})
    edits = [{"old": "    def test_two", "new": case("low", -9, -1) + "    def test_two"}]
    edits += [{"old": "sign(0), 1", "new": "sign(0), 0"}]

    def submit(visible, held):
        groups = [{"name": "sign", "file": visible}]
        groups += [{"name": "more", "file": held, "held_out": True, "edits": edits}]
        groups = [group | {"fails_with": ["!="]} for group in groups]
        return call("submit_checks", kind="bug", run="python3 -m unittest", groups=groups)

    minus = case("minus", -1, -1)
    written = {"test_fixed.py": old + minus, "test_new.py": CASE + minus}
    token = f"# ghp_{'a' * 36}\n"
    built = {"calc.py": "def sign(n):\n    return -1 if n == -1 else 1\n"}
    claude.script(
        together(*creates(written), submit("test_fixed.py", "test_calc.py")),
        together(
            *creates({"test_key.py": CASE + minus + token}), submit("test_key.py", "test_calc.py")
        ),
        together(submit("test_new.py", "test_calc.py")),
        builds(built | {"test_calc.py": old + case("low", -1, -1)}),
    )
    result = build(repo, claude)

    said = [text_of(request["messages"][-1]) for request in claude.requests]
    assert "test_fixed.py: it is read-only" in said[1] and "adds a secret" in said[2]
    assert [check["passed"] for check in result["build"]["held_out"]] == [False, False]
    # No round is spent on a changelog that the builder may not edit.
    assert len(result["rounds"]) == 1 and "changelog entry" in str(result["draft_reasons"])


def test_a_test_that_breaks_the_build_goes_back_to_its_writer(repo, claude):
    settings = "[workspace]\nsetup = []\nbuild = ['test ! -e test_a.py']\n"
    repo.commit({".tenet/config.toml": settings + "[constraints]\nguards = []\n", "Twice.md": "A"})
    groups = [
        {"name": "a", "file": "test_a.py", "fails_with": ["named 'calc'"]},
        {"name": "b", "file": "test_b.py", "fails_with": ["named 'calc'"], "held_out": True},
    ]
    files = dict.fromkeys(["test_a.py", "test_b.py"], CASE + case("two", 2, 1))
    claude.script(
        together(*creates(files), call("submit_checks", run="python3 -m unittest", groups=groups)),
        together(call("decline", reason="It can't be built.")),
    )
    build(repo, claude)
    assert "the build `test ! -e test_a.py`" in text_of(claude.requests[1]["messages"][-1])


def test_scripts_judge_a_change_of_no_behaviour_and_vouch_for_no_code(repo, claude):
    files = {"README": "Teh app\n", "about.py": "NAME = 'Teh app'\n", "calc.py": SIGN}
    repo.commit(files | {"Twice.md": "A typo", ".tenet/config.toml": "[workspace]\nsetup = []\n"})
    script = "python3 -c 'import calc; calc.sign(1)'\ngrep The README"
    claude.script(
        call("submit_checks", kind="docs", groups=[{"name": "typo", "script": script}]),
        builds(
            {path: text.replace("Teh", "The").replace("1", "2") for path, text in files.items()}
        ),
    )
    result = build(repo, claude)

    assert result["draft_reasons"] == ["No passing test or check runs calc.py:2."]
    assert (result["final"], repo.changed("tenet/twice")) == (1, sorted(files))


def test_what_tenet_may_not_do_is_said_at_once(repo, claude):
    repo.commit({".github/workflows/ci.yml": "", "Twice.md": "Add Python 3.14 to the CI matrix."})
    result = build(repo, claude)
    assert "may not edit" in result["message"] and not claude.requests

    repo.commit({"Twice.md": "Our releases should be signed."})
    claude.script(together(call("decline", reason="It needs a workflow.")))
    assert "It needs a workflow." in build(repo, claude)["message"]
