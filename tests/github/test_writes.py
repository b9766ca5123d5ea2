"""The client and the writes, against the stand-in, with a person's token."""

import pytest
from tenet.app.cli.local.github import PersonalGitHub, repository_name

from tenet.errors import ConfigError
from tenet.github import issues
from tenet.github.client import Api, Refused, Repo, Unavailable, repeatable_with_waits
from tenet.github.writes.pull import PullRequest
from tenet.github.writes.replies import Comment
from tenet.settings import Settings
from tenet.store import leases, repositories
from tenet.store.database import Store
from tests.standins.github import FakeGitHub


@pytest.fixture
def remote():
    with FakeGitHub() as github:
        yield github.create_repo("acme/widgets", {"a": "1"})


@pytest.fixture
def repo(remote):
    api = Api(remote.github.api_url, remote.github.personal_token())
    return Repo(api, remote.full_name, lambda: "alice")


def offer(remote, **more):
    head = remote.push({"a": str(len(remote.github.requests) + 2)}, branch="tenet/x")
    texts = {"title": "Title", "body": "Body", "scorecard": "Card"}
    return PullRequest(branch="tenet/x", head=head, base_branch="main", **texts | more)


def test_failures_are_sorted_and_nothing_is_retried_behind_our_back(remote, repo):
    faults, issue = remote.github.faults, remote.open_issue("Hello")
    faults.fail("POST", 502, after=True)
    with pytest.raises(Unavailable):
        repo.api.send("POST", f"{repo.path}/issues/1/comments", body="Once")
    assert len(issue.comments) == 1
    for secondary in (True, False):
        faults.rate_limit(seconds=900, secondary=secondary)
        with pytest.raises(Unavailable) as outage:
            repo.default_branch()
        assert 800 < outage.value.retry_after <= 900
    with pytest.raises(Refused, match="404"):
        repo.api.get("/repos/acme/absent")


def test_a_read_outlasts_a_hiccup(remote, repo):
    for status in (502, None):
        remote.github.faults.fail("GET", status)
    assert repo.default_branch() == "main"


def test_a_write_follows_a_renamed_repository(remote, repo):
    issue = remote.open_issue("Hello")
    remote.rename("acme/gadgets")
    sent = Comment(issue=1, name="card", body="first").send(repo, None)
    Comment(issue=1, name="card", body="second").send(repo, sent.remote_id)
    assert [comment.body for comment in issue.comments] == ["<!-- tenet:card -->\nsecond"]


def test_a_list_costs_one_request_and_so_does_an_edit(remote, repo):
    for title in "abc":
        remote.open_issue(title)
    sent = Comment(issue=1, name="card", body="first").send(repo, None)
    before = len(remote.github.requests)
    assert len(issues.listed(repo, state="all")) == 3
    Comment(issue=1, name="card", body="second").send(repo, sent.remote_id)
    assert len(remote.github.requests) == before + 2


def test_a_caller_without_a_queue_waits_out_only_a_short_rate_limit(remote, repo, monkeypatch):
    monkeypatch.setattr("time.sleep", (waits := []).append)
    remote.github.faults.rate_limit(seconds=30, secondary=True)
    assert repeatable_with_waits(repo.default_branch) == "main"
    remote.github.faults.rate_limit(seconds=900, secondary=True)
    with pytest.raises(Unavailable):
        repeatable_with_waits(repo.default_branch)
    assert waits == [30]


def test_a_sender_that_was_replaced_while_it_looked_posts_nothing(remote, repo, tmp_path):
    with (store := Store(f"sqlite:///{tmp_path}/db")).write() as session:
        repositories.register(session, "key", remote.full_name)
    issue, paused = remote.open_issue("Hello"), leases.acquire(store, 1, "/outbox")
    repo.api.before_write = paused.renew
    paused.expire_at(0)
    leases.acquire(store, 1, "/outbox")
    with pytest.raises(leases.LeaseLost):
        Comment(issue=1, name="card", body="Again").send(repo, None)
    assert not issue.comments


def test_a_comment_is_found_past_a_full_page_and_a_copied_marker(remote, repo):
    issue = remote.open_issue("Hello")
    for _ in range(100):
        issue.comment("<!-- tenet:card -->\nmine", by="mallory")
    for body in ("first", "second"):
        sent = Comment(issue=1, name="card", body=body).send(repo, None)
    assert [c.body for c in issue.comments[99:]] == [
        "<!-- tenet:card -->\nmine",
        "<!-- tenet:card -->\nsecond",
    ]
    issue.comments.pop()
    Comment(issue=1, name="card", body="third").send(repo, sent.remote_id)
    assert issue.comments[100].body.endswith("third")


def test_a_retry_does_not_reopen_what_a_person_closed(remote, repo):
    write = offer(remote)
    write.send(repo, None)
    remote.pulls[0].close()
    write.send(repo, None)
    assert [pull.state for pull in remote.pulls] == ["closed"]


def test_a_finding_makes_the_pull_request_a_draft_where_there_are_drafts(remote, repo):
    remote.allows_drafts = False
    offer(remote, draft=True).send(repo, None)
    assert [pull.draft for pull in remote.pulls] == [False]
    remote.allows_drafts = True
    offer(remote, draft=True).send(repo, None).then[0].send(repo, None)
    assert [pull.draft for pull in remote.pulls] == [True]


def test_remotes_in_every_spelling():
    for url in (
        "https://github.com/acme/a.b",
        "https://me:password@GitHub.com/acme/a.b.git/",
        "git@github.com:acme/a.b.git\n",
        "ssh://git@ssh.github.com:443/acme/a.b.git",
    ):
        assert repository_name(url, "https://github.com") == "acme/a.b"
    for url in ("https://me:password@gitlab.com/acme/a", "/srv/acme/a", "", "https://github.com/a"):
        with pytest.raises(ConfigError) as refusal:
            repository_name(url, "https://github.com")
        assert "password" not in str(refusal.value)


def test_publishing_needs_a_token(monkeypatch):
    for name in ("GH_TOKEN", "GITHUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ConfigError, match="GH_TOKEN"):
        PersonalGitHub(Settings(), "git@github.com:acme/a.git")
