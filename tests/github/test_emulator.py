"""Tenet's own calls against an emulator that others wrote, for the calls that it supports."""

import base64
import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tenet.github import pulls
from tenet.github.app import App, InstalledRepository
from tenet.github.protection import protection_of
from tenet.github.writes.labels import Label, Labels, Stage
from tenet.github.writes.pull import Close, PullRequest
from tenet.github.writes.replies import CheckRun, Comment
from tests.standins.github.auth import App as Keys

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def app():
    manifest, key = yaml.safe_load((ROOT / "app.yml").read_text()), Keys({}, []).private_key
    installation = {"installation_id": 7, "account": "alice", "repository_selection": "all"}
    ours = {"app_id": 42, "slug": "tenet", "name": "Tenet", "private_key": key}
    ours |= {"permissions": manifest["default_permissions"], "installations": [installation]}
    seed = {
        "users": [{"login": "alice"}, {"login": "stranger"}],
        "repos": [{"owner": "alice", "name": "widgets", "auto_init": True}],
        "apps": [ours],
    }
    command = ["node", ROOT / "tests/oracles/emulator.mjs", json.dumps(seed)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
        url = node.stdout.readline().decode().strip()
        yield App("42", key, url, url)


@pytest.fixture
def repo(app):
    where = InstalledRepository(7, app.reader(7).get("/repos/alice/widgets")["id"], "alice/widgets")
    return app.repo(
        where, **dict.fromkeys(("checks", "contents", "issues", "pull_requests"), "write")
    )


def offer(repo, branch):
    base = repo.api.get(f"{repo.path}/git/ref/heads/main")["object"]["sha"]
    repo.api.send("POST", f"{repo.path}/git/refs", ref=f"refs/heads/{branch}", sha=base)
    file = {"message": "Gain", "content": base64.b64encode(b"2").decode(), "branch": branch}
    head = repo.api.send("PUT", f"{repo.path}/contents/{branch}", **file)["commit"]["sha"]
    texts = {"title": "Title", "body": "Body", "scorecard": "Card"}
    return PullRequest(branch=branch, head=head, base_branch="main", **texts)


def test_access_labels_and_comments(repo):
    assert repo.default_branch() == "main"
    assert repo.may_write("alice") and not repo.may_write("stranger")
    number = repo.api.send("POST", f"{repo.path}/issues", title="Hello")["number"]
    for label, body in ((Label.IN_PROGRESS, "first"), (Label.REVIEW, "second")):
        Labels(asked="").send(repo, None)
        Stage(issue=number, label=label).send(repo, None)
        Comment(issue=number, name="card", body=body).send(repo, None)
    [comment] = repo.api.pages(f"{repo.path}/issues/{number}/comments")
    [label] = repo.api.get(f"{repo.path}/issues/{number}")["labels"]
    assert comment["body"].endswith("second") and label["name"] == "tenet/review"


def test_a_pull_request_is_opened_once_checked_and_closed(repo):
    write = offer(repo, "tenet/closed")
    [number] = {write.send(repo, None).remote_id for _ in range(2)}
    texts = {"name": "Tenet", "external_id": "x", "title": "Gain", "summary": "Card"}
    check = CheckRun(commit=write.head, conclusion="success", **texts)
    assert len({check.send(repo, None).remote_id for _ in range(2)}) == 1
    pull = pulls.pull(repo, number)
    assert pull.is_ours and pull.is_open and pull.head.sha == write.head
    assert not pulls.objected(repo, number) and pulls.remarks(repo, number) == []
    Close(pull=number, run=1).send(repo, None)
    assert not pulls.newest(repo, "tenet/closed").is_open


def test_a_merge(repo):
    write = offer(repo, "tenet/merged")
    pulls.merge(repo, write.send(repo, None).remote_id, write.head, protection_of(repo, "main"))
    assert pulls.newest(repo, "tenet/merged").merged_at
