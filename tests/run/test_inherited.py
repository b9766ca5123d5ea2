"""What a run may inherit: no purged commit, and nothing of Tenet's that today's rules forbid."""

from types import SimpleNamespace

import pytest

from tenet.config.load import AgentFiles
from tenet.errors import TenetError
from tenet.judge.evalfiles import EvalFiles
from tenet.judge.rules import Rules
from tenet.judge.scope import Scope
from tenet.publish.branch import BranchPolicy
from tenet.publish.commits import PurgedCommitError, carry_over
from tenet.publish.lineage import lineage, merge_commit, with_base_merged
from tenet.publish.todays_rules import allowed_start, breaches
from tenet.store.runs import BranchHistory
from tenet.workspace.git.commits import commits
from tenet.workspace.git.mirror import Mirror
from tenet.workspace.git.repository import Entry
from tenet.workspace.secrets import Secrets
from tests.support.repo import IDENTITY, toml

NO_RECORDS = BranchHistory("main")
KEY = "AKIA" + "A" * 16


class Graph(Mirror):
    def own(self, parent, files, message="Round"):
        entries = [Entry(p, "100644", self.new_blob(t.encode())) for p, t in files.items()]
        tree = self.tree_with(parent, entries) if parent else self.git("mktree", stdin=b"")
        return self.commit(tree, parent, f"{message}\n")

    def human(self, parent, files, message="Work", merges=None, **env):
        parents = [word for each in (parent, merges) if each for word in ("-p", each)]
        tree = self.tree_of(self.own(parent, files))
        return self.git("commit-tree", tree, *parents, "-m", message, env=IDENTITY | env)

    def touched(self, head):
        return set(self.git("log", "--format=", "--name-only", head).split())


@pytest.fixture
def git(tmp_path):
    return Graph(tmp_path, "graph")


@pytest.fixture
def clean(git):
    return git.human(git.human(None, {}), {"src/a": "0"})


@pytest.fixture
def leak(git, clean):
    return git.human(clean, {"prod.env": "password"})


def rules(**constraints):
    tables = {"agent": {"direction": "maximize"}, "eval": {"command": "echo 1"}}
    text = toml(tables | {"constraints": {"files_in_scope": ["src/**"], **constraints}})
    agent = AgentFiles({".tenet/agents/a.toml": text.encode()}, "repo").load("a").agent
    return Rules(agent, Scope(agent), EvalFiles(None, None, None, (), ()), Secrets([]))


@pytest.mark.parametrize("rewrite", ["reset", "later work", "new history"])
@pytest.mark.parametrize("merged_in", [False, True])
def test_a_purged_commit_is_left_out_without_any_record(git, clean, leak, rewrite, merged_in):
    tip = git.own(clean if merged_in else leak, {"src/a": "1"})
    if merged_in:
        tip = merge_commit(git, git.tree_of(git.own(leak, {"src/a": "1"})), tip, leak)
    base = {
        "reset": clean,
        "later work": git.human(clean, {"README": "x"}),
        "new history": git.human(git.human(None, {}, "Anew"), {"src/a": "0"}),
    }[rewrite]

    start, notes = carry_over(git, tip, base, NO_RECORDS)

    assert git.git("rev-parse", f"{start}^@") == base and leak[:12] in notes[0]
    assert git.git("show", f"{start}:src/a") == "1" and "prod.env" not in git.touched(start)


def test_a_persons_commit_over_a_purged_one_keeps_its_branch(git, clean, leak):
    tips = {"tenet/a": git.human(git.own(leak, {"src/a": "1"}), {"notes": "mine"})}
    checkout = SimpleNamespace(mirror=git, tip_of=tips.get, pull_of=lambda branch: None)
    checkout.check_publishable = lambda branch, commit: None

    branch = BranchPolicy(checkout, clean, NO_RECORDS).choose("a", None)

    assert (branch.name, branch.start) == ("tenet/a--2", clean)


def test_a_persons_merge_is_purged_only_if_it_merged_the_base(git, clean, leak):
    tip = git.own(clean, {"src/a": "1"})
    update, feature = (
        git.human(tip, {"prod.env": "password"}, f"Merge branch '{name}' into tenet/a", leak)
        for name in ("main", "feature")
    )

    with pytest.raises(PurgedCommitError, match=leak[:12]):
        carry_over(git, update, clean, NO_RECORDS)
    assert carry_over(git, feature, clean, NO_RECORDS) == (feature, ())


def test_records_tell_a_former_base_from_a_persons_work(git, clean):
    merged = git.own(clean, {"src/a": "1"})
    between = git.human(merged, {"file": "x"})
    tip = git.own(between, {"src/a": "2"})

    as_base = lineage(git, merged, tip, BranchHistory("main", bases=frozenset([between])))
    as_work = lineage(git, merged, tip, BranchHistory("main", tips=frozenset([between])))
    unknown = lineage(git, merged, tip, NO_RECORDS)

    assert ([c.id for c in as_base.purged], as_base.people) == ([between], "")
    assert (as_work.purged, as_work.people) == ([], "Maintainer")
    assert unknown.purged and unknown.people  # so it is neither merged nor rewritten


def test_a_branch_that_a_person_began_is_theirs_without_any_record(git, clean):
    tip = git.own(with_base_merged(git, clean, git.human(clean, {"notes": "mine"})), {"src/a": "1"})

    assert carry_over(git, tip, clean, NO_RECORDS) == (tip, ())


def test_tenets_commit_amended_by_a_person_still_shows_the_old_base(git, clean, leak):
    tip = git.human(leak, {"src/a": "1"}, "Round\n\nTenet-Score: a 1 -> 2")

    assert [commit.id for commit in lineage(git, clean, tip, NO_RECORDS).purged] == [leak]


def test_a_forbidden_commit_goes_with_those_that_need_it(git, clean):
    tip = git.own(clean, {"src/a": "1", "billing": "0"}, "Both")
    tip = git.own(git.own(tip, {"src/a": "2"}, "Needs it"), {"src/b": "1"}, "Apart")

    start, notes = allowed_start(git, rules(), clean, tip)

    assert [commit.subject for commit in commits(git, clean, start)] == ["Apart"]
    assert "outside the scope: billing" in notes[0] and "Needs it" in notes[1]


def test_a_secret_that_a_later_commit_removed_is_still_left_out(git, clean):
    tip = git.own(git.own(clean, {"src/a": KEY}), {"src/a": "1"})

    assert "adds a secret" in str(breaches(git, rules(), clean, tip)[0])
    assert KEY not in git.git("log", "-p", allowed_start(git, rules(), clean, tip)[0])
    with pytest.raises(TenetError, match="commits by Maintainer"):
        allowed_start(git, rules(), clean, git.human(tip, {"notes": "mine"}))


def test_people_and_checks_are_not_bound_and_the_file_limit_is_per_round(git, clean):
    tip = git.human(git.own(git.own(clean, {"src/a": "1"}), {"src/b": "1"}), {"x": "1", "y": KEY})
    tip = git.own(tip, {"tests/a": "1"}, "Add tests\n\nTenet-Checks: a")
    posing = git.own(tip, {"tests/b": "1"}, "Add tests\n\nTenet-Checks: a\n\nscore: 1 -> 2")

    assert not breaches(git, rules(max_file_changes=1), clean, tip)
    assert breaches(git, rules(), clean, posing)
    assert breaches(git, rules(max_file_changes=1), tip, git.own(tip, {"src/c": "", "src/d": ""}))


def test_under_a_persons_commit_a_forbidden_file_is_restored(git, clean):
    theirs = git.human(git.own(clean, {"src/a": "1", "billing": "0"}), {"notes": "mine"})

    start, notes = allowed_start(git, rules(), clean, theirs)

    assert git.is_ancestor(theirs, start) and "billing" in notes[0]
    assert [entry.path for entry in git.changes(clean, start)] == ["notes", "src/a"]
    assert not breaches(git, rules(), clean, git.human(start, {"billing": "theirs"}))


def test_a_local_run_follows_a_force_push_during_it(counter):
    counter.agent("sleep 2; echo 2 > src/value.txt").commit().commit({"prod.env": "password"})
    started = counter.start("run", "bump", "--json")
    started.wait_for("Round 1")
    counter.git("reset", "--hard", "HEAD~")

    result = started.wait().json

    assert (result["final"], len(result["rounds"])) == (2, 1)
    assert "prod.env" not in counter.git("log", "--name-only", result["branch"])
