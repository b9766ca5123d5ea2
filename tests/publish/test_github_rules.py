"""GitHub's rules on permissions, signatures, merging and pushing, met by the app's own code."""

import pytest
from tenet.app.cli.local.github import PersonalGitHub
from tenet.jobs import outbox as outbox_job

from tenet.errors import ConfigError, TenetError
from tenet.github import pulls
from tenet.github.app import InstalledRepository
from tenet.github.client import Refused
from tenet.github.protection import protection_of
from tenet.github.writes.pull import Draft, Enqueue, PullRequest
from tenet.github.writes.replies import ReplyTarget
from tenet.publish import signing
from tenet.records import Request
from tenet.service import refusals
from tenet.service.context import Service, register_repository
from tenet.service.repos.served import ServedRepo
from tenet.service.settings import ServiceSettings
from tenet.store.queue import outbox, tickets
from tenet.store.tables import RunRow
from tenet.workspace.git.commits import commit_at, commits
from tenet.workspace.git.repository import LINK, SUBMODULE, Entry
from tests.standins.github import FakeGitHub, shapes
from tests.standins.github.rules import Rules

BRANCH, WORKFLOW = "tenet/x", ".github/workflows/ci.yml"


@pytest.fixture
def remote():
    with FakeGitHub() as github:
        yield github.create_repo("acme/widgets", {"a": "1", "old": "1", WORKFLOW: "on: push"})


@pytest.fixture
def served(remote, tmp_path, monkeypatch):
    for name, value in (remote.github.env | {"TENET_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("DATABASE_URL", raising=False)
    service = Service(ServiceSettings.load())
    monkeypatch.setattr(service, "wake", lambda _: None)  # there is no Redis
    monkeypatch.setattr(outbox_job, "current", lambda: service)
    where = InstalledRepository(remote.installation.id, remote.id, remote.full_name)
    with service.store.write() as session:
        row = register_repository(session, where)
    (served := ServedRepo(service, row)).fetch()
    return served


def send(served, *writes):
    with served.store.write() as session:
        outbox.put(session, served.id, writes)
    outbox_job.send(served.id)


def open_pull(remote, **how):
    remote.push({"a": "2"}, branch=BRANCH)
    return remote.open_pull(BRANCH, **how)


def commit(served, parent, *entries):
    return served.mirror.commit(served.mirror.tree_with(parent, list(entries)), parent, "Round\n")


def test_ready_needs_contents_and_its_refusal_reaches_the_asker_and_the_page(remote, served):
    issue, pull = remote.open_issue("Build it"), open_pull(remote, draft=True)
    asker = ReplyTarget(name="request-1", issue=issue.number)
    with served.store.write() as session:
        run_id = tickets.add(session, served.id, Request(agent="x"), asker.model_dump(mode="json"))
    texts = {"title": "Title", "body": "Body", "scorecard": "", "base_branch": "main"}
    done = PullRequest(branch=BRANCH, head=pull.head_sha, completes=True, reply_to=asker, **texts)

    def on_page():
        with served.store.read() as session:
            return refusals.of_run(session, session.get_one(RunRow, run_id))

    remote.github.faults.fail("POST /api/graphql", 403)
    send(served, done)
    assert pull.draft and "could not be made ready" in issue.comments[-1].body
    assert "could not be made ready" in on_page()[0]

    send(served, done.replace(body="Again"))
    assert not pull.draft and on_page() == []
    with pytest.raises(Refused, match="not accessible"):
        Draft(pull=pull.number, draft=True, request="").send(
            served.repo_with(pull_requests="write"), None
        )

    remote.installation.permissions["issues"] = "read"
    send(served, asker.comment(issue.number, "An answer"))
    assert "not granted" in remote.check_runs[-1]["output"]["summary"]

    remote.installation.permissions["checks"] = "read"
    send(served, asker.comment(issue.number, "Another"))
    assert on_page() and served.query(outbox.first) is None  # and nothing is tried forever


def test_signed_copies_have_the_measured_trees_and_are_made_once(remote, served):
    theirs = remote.push({"notes": "x"}, branch=BRANCH, by="bob")
    served.fetch()
    mirror, blob = served.mirror, served.mirror.new_blob(b"a")
    first = commit(served, theirs, Entry("run", "100755", blob), Entry("link", LINK, blob))
    head = commit(served, first, Entry("lib", SUBMODULE, "1" * 40), Entry.absent("old"))
    number = shapes.user(remote.github, "tenet[bot]")["id"]
    assert commit_at(mirror, head).author.email == f"{number}+tenet[bot]@users.noreply.github.com"

    copies = signing.signed_copies(served, served.base, head, BRANCH)

    assert set(copies.values()) == remote.bare.signed and list(copies) == [first, head]
    assert all(
        remote.git("rev-parse", f"{copies[c]}^{{tree}}") == mirror.tree_of(c) for c in copies
    )
    assert [c.own for c in commits(mirror, served.base, copies[head])] == [False, True, True]
    assert remote.branches[BRANCH] == theirs and not remote.git("for-each-ref", "refs/tenet")
    assert signing.signed_copies(served, served.base, head, BRANCH) == copies
    assert signing.signed_copies(served, served.base, copies[head], BRANCH) == {}
    assert sum(r.path.endswith("/git/commits") for r in remote.github.requests) == 2


def test_the_merge_method_follows_rulesets_and_classic_protection(remote, served):
    for rules, methods in (
        (Rules(), ("merge", "squash", "rebase")),
        (Rules(methods=("merge", "rebase"), linear_history=True), ("rebase",)),
        (Rules(classic=True, linear_history=True, signatures=True), ("squash",)),
    ):
        remote.rules = rules
        assert protection_of(served.repo, "main").merge_methods == methods
    remote.rules, pull = Rules(methods=("merge", "squash"), linear_history=True), open_pull(remote)
    repo = served.repo_with(contents="write")
    remote.rules.allowed = ("merge", "rebase")
    with pytest.raises(Refused, match="forbid each merge method"):
        pulls.merge(repo, pull.number, pull.head_sha, protection_of(repo, "main"))
    remote.rules.allowed = ("merge", "squash")
    pulls.merge(repo, pull.number, pull.head_sha, protection_of(repo, "main"))
    assert pull.merged and remote.git("rev-list", "--merges", "main") == ""


def test_a_commit_joins_the_merge_queue_once_and_only_as_the_tip(remote, served):
    remote.rules, pull = Rules(merge_queue=True, classic=True), open_pull(remote)
    assert protection_of(served.repo, "main").merge_queue
    send(served, Enqueue(pull=pull.number, head=served.base))
    assert remote.rules.queued == [] and "refused the merge" in pull.comments[0].body
    send(served, queued := Enqueue(pull=pull.number, head=pull.head_sha))
    assert remote.rules.queued.pop() == (pull.number, pull.head_sha)  # the queue throws it out
    send(served, queued)
    assert remote.rules.queued == []


def test_what_would_stop_the_push_is_found_first_and_named(remote, served):
    served.check_publishable(BRANCH, served.base)
    for name in ("tenet", f"{BRANCH}/notes"):
        remote.move(name, served.base, "bob")
        served.fetch()
        with pytest.raises(ConfigError, match=f"`{name}` is in the way"):
            served.check_publishable(BRANCH, served.base)
        remote.delete_branch(name)
    served.fetch()
    remote.push({WORKFLOW: "on: pull_request"})
    with pytest.raises(TenetError, match="workflow file that no other branch has"):
        served.push(commit(served, served.base, Entry.absent("old")), BRANCH, None, lambda: None)
    remote.archive()
    with pytest.raises(ConfigError, match="archived"):
        served.check_publishable(BRANCH, served.base)


def test_a_persons_token_finds_the_pull_request_of_a_transferred_repository(
    remote, served, monkeypatch
):
    pull, url = open_pull(remote), remote.clone_url
    remote.rename("friend/gadgets")
    monkeypatch.setenv("GH_TOKEN", remote.github.personal_token())
    github = PersonalGitHub(served.service.settings, url)
    assert pulls.newest(github.repo, BRANCH).number == pull.number
