"""A commit is Tenet's by its record, and never by what it says about itself."""

import pytest
from tenet.app.cli.local.checkout import Checkout

from tenet.publish.commits import HOLD, rebased, replay, without_hold
from tenet.store import repositories
from tenet.store.database import Store
from tenet.store.own_commits import StoredCommits
from tenet.store.tables import RunRow
from tenet.workspace.git.authorship import FORMER_EMAIL, PLACEHOLDER, Identity
from tenet.workspace.git.commits import commit_at, commits
from tests.run.test_inherited import NO_RECORDS, Graph

USER = Identity("Maintainer", "maintainer@example.com")
AS_BEFORE = {"GIT_AUTHOR_EMAIL": FORMER_EMAIL, "GIT_COMMITTER_EMAIL": FORMER_EMAIL}


@pytest.fixture
def store(tmp_path):
    with (store := Store(f"sqlite:///{tmp_path}/db")).write() as session:
        repositories.register(session, "key", "acme/widgets")
    return store


@pytest.fixture
def git(tmp_path, store):
    mirror = Graph(tmp_path, "graph")
    mirror.identity, mirror.own_commits = lambda: USER, StoredCommits(store, 1)
    return mirror


def record_run(store, head):
    with store.write() as session:
        session.add(RunRow(repository_id=1, agent="a", request={}, plan={}, result={"head": head}))


def test_a_persons_commit_with_the_same_author_and_trailers_is_never_rewritten(git):
    base, message = git.human(None, {}), "Round\n\nTenet-Score: a 1 -> 2"
    tip = git.human(git.own(base, {"a": "1"}, message), {"b": "1"}, message)

    start, _ = rebased(git, base, tip, git.human(base, {"c": "1"}), NO_RECORDS)

    found = commits(git, base, tip)
    assert [(c.author, c.own) for c in found] == [(USER, True), (USER, False)]
    assert git.is_ancestor(tip, start) and commit_at(git, start).own


def test_the_former_address_counts_only_under_a_head_that_was_recorded_before(git, store):
    base = git.human(None, {})
    head = git.human(git.human(base, {"a": "1"}, **AS_BEFORE), {"a": "2"})
    record_run(store, head := git.human(head, {"a": "3"}, **AS_BEFORE))
    record_run(store, "1" * 40)  # a head that the mirror no longer has
    forged = git.human(head, {"a": "4"}, **AS_BEFORE)
    assert [c.own for c in commits(git, base, forged)] == [True, False, True, False]

    record_run(store, git.own(forged, {"a": "5"}))
    git.own_commits = StoredCommits(store, 1)
    assert not commit_at(git, forged).own


def test_only_an_empty_commit_is_taken_off_as_the_ci_hold(git):
    head = git.human(None, {})
    assert without_hold(git, git.human(head, {}, HOLD)) == head
    assert without_hold(git, work := git.human(head, {"a": "1"}, HOLD)) == work


def test_a_replayed_commit_keeps_the_author_who_signed_it_off(git):
    base = git.human(None, {})
    signed_off = git.own(base, {"a": "1"}, f"Round\n\nSigned-off-by: {USER}")
    git.identity = lambda: PLACEHOLDER
    moved = replay(git, [signed_off], git.human(base, {"b": "1"}))
    assert commit_at(git, moved).author == USER


def test_a_checkout_commits_as_its_user_and_never_under_a_guess(repo, monkeypatch):
    for name in ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert Checkout(repo.path).identity == PLACEHOLDER
    repo.git("config", "user.name", "Zoë Ng")
    repo.git("config", "user.email", "zoe@example.com")
    assert Checkout(repo.path).identity == Identity("Zoë Ng", "zoe@example.com")
