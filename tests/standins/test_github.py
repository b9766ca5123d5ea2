"""The GitHub stand-in behaves as GitHub does, seen through PyGithub and git."""

import hashlib
import hmac
import json
import re
import subprocess
import time
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
import requests
from github import Auth, Github, GithubException, GithubIntegration
from jsonschema import Draft4Validator

from tests.standins.github import FakeGitHub, bare, description, transport
from tests.standins.github.auth import Token, issue_token
from tests.standins.github.browser import EVENT_NEEDS
from tests.standins.github.web import OPERATIONS, Response

PERMISSIONS = dict.fromkeys(["contents", "issues", "pull_requests", "checks", "statuses"], "write")
# Real keys that the examples of some event are too few or too old to show.
NOT_IN_EXAMPLES = (
    r"^organization|^issue\.pull_request|\.merged_by\."
    r"|\.(client_id|app_slug|state_reason|auto_merge|draft|disabled)$"
)
QUICK = {"seconds_between_requests": None, "seconds_between_writes": None, "retry": None}


@pytest.fixture
def github():
    with FakeGitHub(permissions=PERMISSIONS, events=[*EVENT_NEEDS, "repository"]) as github:
        yield github


@pytest.fixture
def repo(github):
    return github.create_repo("acme/widgets", {"a.txt": "one\n"})


def as_app(github):
    auth = Auth.AppAuth(github.env["TENET_APP_ID"], github.env["TENET_PRIVATE_KEY"])
    return GithubIntegration(auth=auth, base_url=github.api_url, **QUICK)


def token_for(repo, **scope):
    path = f"/app/installations/{repo.installation.id}/access_tokens"
    return as_app(repo.github).requester.requestJsonAndCheck("POST", path, input=scope)[1]["token"]


def client(github, token):
    return Github(auth=Auth.Token(token), base_url=github.api_url, **QUICK)


def as_bot(repo, **scope):
    return client(repo.github, token_for(repo, **scope)).get_repo(repo.full_name)


def refusal(call, *args, **kwargs):
    with pytest.raises(GithubException) as caught:
        call(*args, **kwargs)
    return caught.value.status


def test_tokens_reach_only_what_they_name(github, repo):
    github.create_repo("acme/other")
    token = token_for(repo, repositories=["widgets"], permissions={"issues": "read"})
    api, issue = client(github, token), repo.open_issue("Hello")
    assert token.startswith(f"ghs_{github.app.id}_") and token.count(".") == 2
    assert refusal(api.get_repo, "acme/other") == 404
    assert refusal(api.get_repo("acme/widgets").get_issue(issue.number).create_comment, "x") == 403
    assert refusal(token_for, repo, permissions={"workflows": "write"}) == 422
    github.expire_tokens()
    assert refusal(api.get_repo, "acme/widgets") == 401
    github.suspend()
    assert refusal(token_for, repo) == 403


def test_the_apps_jwt_is_checked(github):
    def status(seconds, issuer=github.app.id):
        claims = {"iss": str(issuer), "iat": int(time.time()) - 60, "exp": time.time() + seconds}
        header = {"Authorization": f"Bearer {jwt.encode(claims, github.app.private_key, 'RS256')}"}
        return requests.get(f"{github.api_url}/app", headers=header).status_code

    assert [status(500), status(700), status(-1), status(500, issuer=1)] == [200, 401, 401, 401]


def test_git_enforces_scope_rules_and_expiry(github, repo, tmp_path):
    def git(token, verb, *args):
        url = repo.clone_url.replace("//", f"//x-access-token:{token}@")
        command, env = ["git", verb, "-q", url, *args], bare.environment()
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stderr

    def commit(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
        bare.git(tmp_path, "add", ".")
        bare.git(tmp_path, "commit", "-m", f"Add {name}")

    reader, writer = token_for(repo, permissions={"contents": "read"}), token_for(repo)
    assert git(reader, "clone", ".") == ""
    commit("large", hashlib.shake_128().digest(1_200_000))  # git sends over 1 MiB in chunks
    assert "403" in git(reader, "push", "HEAD:work")
    assert git(writer, "push", "HEAD:work") == ""
    assert repo.log("main..work") == ["Add large"]
    assert github.deliveries[-1].payload["sender"]["login"] == "tenet[bot]"
    repo.protect("tenet/*")
    assert "GH013" in git(writer, "push", "HEAD:tenet/speed")
    commit(".github/workflows/ci.yml", b"on: push")
    assert "`workflows` permission" in git(writer, "push", "HEAD:work")
    assert git(github.personal_token(), "push", "HEAD:work") == ""
    github.expire_tokens()
    assert "Authentication failed" in git(reader, "fetch")


@pytest.mark.parametrize(
    ("method", "path", "body", "complaint"),
    [
        ("POST", "/isues", {}, "no such operation"),
        ("GET", "/issues?state=shut", None, "'shut' is not one of"),
        ("GET", "/issues?label=x", None, "unknown query parameter label"),
        ("GET", "/pulls/first", None, "not of type 'integer'"),
        ("POST", "/pulls", {"head": "x"}, "'base' is a required property"),
        ("POST", "/issues", {"title": "x", "bdy": "y"}, "unknown key bdy"),
        ("GET", "/releases", None, "does not serve"),
    ],
)
def test_an_invalid_request_fails_the_test(method, path, body, complaint):
    with pytest.raises(AssertionError, match=complaint), FakeGitHub(None, {}, []) as github:
        requests.request(method, f"{github.api_url}/repos/a/b{path}", json=body)


def test_every_served_operation_is_in_the_description():
    assert [name for name in OPERATIONS if description.find(*name.split()).name != name] == []


def test_issues_labels_comments_and_paging(repo):
    repo.grant("tom", "triage")
    bot, issue = as_bot(repo), repo.open_issue("Slow", labels=["tenet/build"], by="tom")
    for number in range(35):
        issue.comment(f"Comment {number}")
    seen = bot.get_issues(labels=["Tenet/Build"])[0]
    assert [each.body for each in seen.get_comments()] == [each.body for each in issue.comments]
    assert [(each.event, each.actor.login) for each in seen.get_events()] == [("labeled", "tom")]
    assert [bot.get_collaborator_permission(name) for name in ("tom", "eve")] == ["read", "none"]
    assert refusal(seen.create_comment, "x" * 65_537) == 422
    assert refusal(bot.create_label, "TENET/build", "ffffff") == 422
    comment = seen.get_comment(issue.comments[0].id)
    assert comment.create_reaction("eyes").id == comment.create_reaction("eyes").id
    seen.add_to_labels("tenet/done")
    seen.remove_from_labels("tenet/build")
    seen.edit(state="closed")
    assert (issue.labels, issue.state) == (["tenet/done"], "closed")


def test_a_pull_request_from_draft_to_conflict(repo):
    bot = as_bot(repo)
    assert refusal(bot.create_pull, "main", "work", title="No head") == 422
    sha = repo.push({"a.txt": "two\n"}, branch="work")
    pull = bot.create_pull("main", "work", title="Two", draft=True)
    assert refusal(bot.create_pull, "main", "work", title="Again") == 422
    assert refusal(pull.merge) == 405
    pull.mark_ready_for_review()
    assert [(f.filename, f.patch) for f in pull.get_files()] == [
        ("a.txt", "@@ -1 +1 @@\n-one\n+two")
    ]
    repo.pulls[0].review("REQUEST_CHANGES", "No", [("a.txt", 1, "Why two?")])
    review = pull.get_reviews()[0]
    assert review.state == "CHANGES_REQUESTED"
    assert [each.body for each in pull.get_single_review_comments(review.id)] == ["Why two?"]
    check = bot.create_check_run("Tenet", sha)
    assert bot.get_pull(1).mergeable_state == "unstable"
    check.edit(conclusion="success")
    assert bot.get_pull(1).mergeable_state == "clean"
    repo.run_ci("work", "failure")
    assert [run.conclusion for run in bot.get_commit(sha).get_check_runs()] == [
        "failure",
        "success",
    ]
    assert bot.get_commit(sha).get_combined_status().state == "pending"
    repo.set_status(sha, "failure")
    assert bot.get_commit(sha).get_combined_status().state == "failure"
    repo.push({"a.txt": "three\n"})
    assert bot.get_pull(1).mergeable_state == "dirty"
    assert refusal(pull.merge) == 405


@pytest.mark.parametrize(
    ("method", "subjects"),
    [
        ("merge", ["Both (#2)", "Base"]),
        ("squash", ["Both (#2)", "Base"]),
        ("rebase", ["B", "Base"]),
    ],
)
def test_merging(repo, method, subjects):
    issue, head = repo.open_issue("Add b"), repo.push({"b.txt": "b"}, "B", branch="work")
    repo.open_pull("work", "Both", "Fixes #1")
    repo.push({"c.txt": "c"}, "Base")
    as_bot(repo).get_pull(2).merge(merge_method=method, sha=head)
    assert repo.git("log", "--first-parent", "--format=%s", "-2").splitlines() == subjects
    assert (head in repo.git("rev-list", "main")) == (method == "merge")
    assert (repo.read("b.txt"), repo.pulls[0].merged, issue.state) == ("b", True, "closed")


def test_webhooks_are_signed_and_a_missed_one_can_be_sent_again(github, repo):
    received, app = [], as_app(github).requester
    missed = repo.dispatch("tenet-run", {"agent": "speed"})
    with transport.Server(lambda request: received.append(request) or Response(202)) as listener:
        github.webhook_url = f"http://127.0.0.1:{listener.server_port}/webhook"
        headers, listed = app.requestJsonAndCheck("GET", "/app/hook/deliveries", {"per_page": 1})
        assert (listed[0]["guid"], listed[0]["status_code"]) == (missed.guid, 0)
        assert "cursor=" in headers["link"]
        app.requestJsonAndCheck("POST", f"/app/hook/deliveries/{missed.id}/attempts")
        listener.handle_request()
        assert github.wait_for(lambda: github.deliveries[-1].status) == 202
    (request,) = received
    digest = hmac.new(github.env["TENET_WEBHOOK_SECRET"].encode(), request.raw, "sha256")
    assert request.headers["X-Hub-Signature-256"] == f"sha256={digest.hexdigest()}"
    assert request.headers["X-GitHub-Delivery"] == missed.guid
    assert json.loads(request.raw)["client_payload"] == {"agent": "speed"}


def paths(value, prefix=""):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield prefix + key
        yield from paths(inner, f"{prefix}{key}.")


def test_webhooks_have_no_key_that_githubs_examples_lack(github, repo):
    issue = repo.open_issue("Slow", labels=["bug"])
    issue.edit_comment(issue.comment("One"), "Two")
    pull = repo.open_pull("patch-1", fork={"a.txt": "two\n"}, by="eve")
    pull.comment("Thanks")
    pull.review("COMMENT", "Hm", [("a.txt", 1, "Why?")])
    as_bot(repo).create_check_run("Tenet", pull.merge(), conclusion="success")
    repo.set_status("main", "success")
    repo.dispatch("tenet-run")
    repo.rename("acme/gadgets")
    repo.remove_from_app()
    github.uninstall()
    index = description.MODULES / "@octokit/webhooks-examples/api.github.com/index.json"
    examples = {each["name"]: each["examples"] for each in json.loads(index.read_bytes())}
    invented = set()
    for event in {delivery.event for delivery in github.deliveries}:
        known = {path for example in examples[event] for path in paths(example)}
        sent = {path for d in github.deliveries if d.event == event for path in paths(d.payload)}
        invented |= {path for path in sent - known if not re.search(NOT_IN_EXAMPLES, path)}
    assert sorted(invented) == []


def mismatches(document, schema, value, where):
    """Keys that a schema lacks and values of another type. The stand-in may leave keys out."""
    while "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return min((mismatches(document, each, value, where) for each in options), key=len)
    if value is None or "type" not in schema:
        return []
    if not Draft4Validator(schema).is_type(value, schema["type"]):
        return [where] * 100
    if isinstance(value, list):
        return [m for each in value for m in mismatches(document, schema["items"], each, where)]
    if not isinstance(value, dict) or schema.get(
        "additionalProperties", "properties" not in schema
    ):
        return []
    known = schema.get("properties", {})
    found = [f"{where} {key}" for key in value.keys() - known.keys()]
    for key in value.keys() & known.keys():
        found += mismatches(document, known[key], value[key], f"{where} {key}")
    return found


def test_answers_agree_with_the_description(github, repo):
    sha = repo.push({"a.txt": "two\n"}, branch="work")
    pull = repo.open_pull("work")
    pull.label("bug")
    review = pull.review("COMMENT", "Hm", [("a.txt", 1, "Why?")])
    repo.run_ci(sha)
    repo.set_status(sha, "success")
    values = {"owner": "acme", "repo": "widgets", "username": "alice", "name": "bug"}
    values |= {"issue_number": 1, "pull_number": 1, "branch": "work", "ref": "heads/work"}
    values |= {"path": "a.txt", "review_id": review.id, "comment_id": pull.comment("Hi").id}
    values |= {"installation_id": repo.installation.id, "delivery_id": github.deliveries[0].id}
    values |= {"check_run_id": repo.check_runs[0]["id"], "app_slug": github.app.slug}
    tokens = {"app": as_app(github).auth.token, "user": issue_token(github, Token("user", "alice"))}
    usual, document, found = token_for(repo), json.loads(description.SOURCE.read_bytes()), []
    for name, (_, needs, _) in OPERATIONS.items():
        method, path = name.split()
        described = document["paths"][path][method.lower()]["responses"].get("200")
        if method == "GET" and described:
            header = {"Authorization": f"Bearer {tokens.get(needs, usual)}"}
            answer = requests.get(github.api_url + path.format(**values), headers=header)
            assert answer.status_code == 200, name
            schema = described["content"]["application/json"]["schema"]
            found += mismatches(document, schema, answer.json(), path)
    assert sorted(set(found)) == []


def test_a_renamed_repository_redirects_and_an_archived_one_is_read_only(github, repo):
    api = client(github, token_for(repo))
    repo.rename("acme/gadgets")
    moved = api.get_repo("acme/widgets")
    assert moved.full_name == "acme/gadgets"
    assert moved.get_contents("a.txt").decoded_content == b"one\n"
    repo.archive()
    assert refusal(moved.create_issue, "Hello") == 403


def test_faults(github, repo):
    issue = as_bot(repo).get_issue(repo.open_issue("Hello").number)
    github.faults.fail("POST .*/comments")
    github.faults.fail("POST .*/comments", status=504, after=True)
    github.faults.rate_limit(secondary=True)
    assert [refusal(issue.create_comment, text) for text in "abc"] == [502, 504, 403]
    github.faults.fail(status=None, after=True)
    with pytest.raises(requests.ConnectionError):
        issue.create_comment("d")
    assert [comment.body for comment in repo.issues[0].comments] == ["b", "d"]

    def statuses():
        github.faults.fail_randomly(0.5, seed=1)
        return [requests.get(f"{github.api_url}/users/alice").status_code for _ in range(10)]

    first = statuses()
    assert first == statuses() and min(first) == 200 and max(first) >= 500


def test_making_the_app_from_a_manifest_and_signing_in(github, repo):
    def redirected(response):
        return dict(parse_qsl(urlsplit(response.headers["Location"]).query))

    back = "http://127.0.0.1:1/back"
    manifest = {"url": back, "redirect_url": back, "callback_urls": [back], "public": True}
    page = f"{github.url}/organizations/acme/settings/apps/new?state=s"
    query = redirected(
        requests.post(page, {"manifest": json.dumps(manifest)}, allow_redirects=False)
    )
    conversion = f"{github.api_url}/app-manifests/{query['code']}/conversions"
    app = requests.post(conversion).json()
    assert (query["state"], app["pem"]) == ("s", github.app.private_key)
    assert requests.post(conversion).status_code == 404

    github.create_repo("acme/secret")
    repo.grant("rita", "read")
    github.sign_in("rita")
    oauth = Github(base_url=github.api_url, **QUICK).get_oauth_application(
        app["client_id"], app["client_secret"]
    )
    code = redirected(requests.get(oauth.get_login_url(back), allow_redirects=False))["code"]
    rita = client(github, oauth.get_access_token(code).token).get_user()
    path = f"/user/installations/{rita.get_installations()[0].id}/repositories"
    repos = rita.requester.requestJsonAndCheck("GET", path)[1]["repositories"]
    assert rita.login == "rita"
    assert [(each["name"], each["permissions"]["push"]) for each in repos] == [("widgets", False)]
    assert refusal(oauth.get_access_token, code) == 200
