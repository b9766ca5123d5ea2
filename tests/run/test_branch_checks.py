"""Checks inside an existing test file, after a person's commit."""

from types import SimpleNamespace

import pytest

from tenet.config.load import AGENTS, AgentFiles
from tenet.records import Plan
from tenet.run.branch_checks import BranchChecks
from tenet.run.build.groups import Group, GroupCode
from tenet.run.build.placing import commit_files, placed, suite_of, with_checks
from tenet.workspace.git.mirror import Mirror

FILE, OLD, NEW = "test_a.py", "def test_old():\n    pass\n", "def test_new():\n    assert f(1)\n"
AGENT = f"""
[agent]
metric = "checks"
direction = "maximize"
[eval]
builtin = "checks"
groups = [{{name = "new", file = "{FILE}", source = ".tenet/new", original = ".tenet/old"}}]
"""


@pytest.fixture
def built(tmp_path):
    mirror = Mirror(tmp_path, "repository")
    root = mirror.commit(mirror.git("mktree", stdin=b""), None, "Root")
    base = commit_files(mirror, root, {FILE: OLD})
    agent = AgentFiles({f"{AGENTS}/a.toml": AGENT.encode()}).load("a").agent
    evals = commit_files(mirror, base, {".tenet/new": OLD + NEW, ".tenet/old": OLD})
    tip = with_checks(
        mirror, agent, [GroupCode(Group(name="new", file=FILE, original="o"), OLD + NEW, OLD)], base
    )
    branch = {"base_branch": "main", "branch": "tenet/a", "branch_tip": tip}
    plan = Plan(
        agent=agent,
        rounds=1,
        budget_usd=1,
        task="",
        base=base,
        start=tip,
        eval_commit=evals,
        **branch,
    )
    return SimpleNamespace(mirror=mirror, plan=plan)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (OLD + NEW + "def test_mine():\n    pass\n", None),
        (OLD + NEW.replace("1", "2"), "were measured as the branch has them"),
        (OLD, "were removed, and are not in this pull request"),
        ("def test_mine():\n    pass\n" + OLD, "were measured as the branch has them"),
    ],
)
def test_a_change_to_tenets_tests_takes_their_file_over(built, text, said):
    head = commit_files(built.mirror, built.plan.start, {FILE: text})

    plan = BranchChecks(built.mirror, built.plan, head).followed()

    again = BranchChecks(built.mirror, plan, head)
    assert again.followed() is plan
    assert suite_of(plan.agent).taken_over == ((FILE,) if said else ())
    assert [said in change for change in again.changes()] == ([True] if said else [])


def with_group(built, **fields):
    """The plan, with its group changed."""
    agent = built.plan.agent
    options = {"groups": [agent.eval.options["groups"][0] | fields]}
    table = agent.eval.model_copy(update={"options": options})
    return built.plan.replace(agent=agent.model_copy(update={"eval": table}))


def test_rows_of_a_table_still_count_in_a_file_that_was_taken_over(built):
    plan = with_group(built, tests=["test_a.test_old[1-2]", "test_a.test_gone[3]"])
    head = commit_files(built.mirror, plan.start, {FILE: OLD + NEW.replace("1", "2")})

    plan = BranchChecks(built.mirror, plan, head).followed()

    assert suite_of(plan.agent).groups[0].tests == ("test_old",)
    assert BranchChecks(built.mirror, plan, head).followed() is plan


@pytest.mark.parametrize(
    ("file", "theirs", "beside"),
    [
        ("test_b.py", "def test_theirs():\n    pass\n", "test_b_2.py"),
        ("v1.0/b_test.go", "package b\n", "v1.0/b_2_test.go"),
        ("b.test.js", "// Theirs\n", "b_2.test.js"),
        ("test_b.py", OLD + NEW.replace("1", "2"), None),
    ],
)
def test_a_new_file_of_checks_leaves_a_file_that_the_base_gained(built, file, theirs, beside):
    mirror = built.mirror
    base = commit_files(mirror, built.plan.base, {file: theirs})
    plan = with_group(built, file=file, original=None).replace(base=base, start=base)

    plan = BranchChecks(mirror, plan, base).followed()

    def texts(commit):
        return {path: mirror.blob(entry.blob) for path, entry in mirror.entries(commit).items()}

    delivered = placed(mirror, base, suite_of(plan.agent).codes(texts(plan.eval_commit).get))
    assert texts(delivered) == texts(base) | ({beside: (OLD + NEW).encode()} if beside else {})
    assert BranchChecks(mirror, plan, base).followed() is plan
