import hmac
import http.client
import json
import socket
import time
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tenet.service.triggers import triggered
from tests.service.harness import project

EXAMPLES = Path(__file__).parents[1] / "oracles/node_modules/@octokit/webhooks-examples"
DISPATCH = "repository_dispatch"


@pytest.fixture
def post(served):
    def send(event, body, **replaced):
        digest = hmac.digest(served.github.app.webhook_secret.encode(), body, "sha256")
        headers = {
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": f"sha256={digest.hex()}",
        } | {name.replace("_", "-"): value for name, value in replaced.items()}
        connection = http.client.HTTPConnection(served.url.removeprefix("http://"))
        connection.request("POST", "/webhook", body, headers)
        status = connection.getresponse().status
        connection.close()
        return status

    return send


def examples():
    events = json.loads((EXAMPLES / "api.github.com/index.json").read_text())
    return [(event["name"], example) for event in events for example in event["examples"]]


def test_bad_deliveries_are_refused(post):
    for signature in ("", "sha256=" + "0" * 64, "sha256=é"):
        assert post("ping", b"{}", X_Hub_Signature_256=signature) == 401
    assert post("ping", b"", Content_Length=str(26 * 1024 * 1024)) == 413
    assert post("ping", bytes(40 * 1024 * 1024)) == 413
    assert post("ping", b"{}", X_GitHub_Delivery="") == 400
    for body in (b"{", b"\xff", b"[" * 100_000):
        assert post(DISPATCH, body) == 400
    for body in (b"[]", b"null", b'{"action": 5}'):
        assert post(DISPATCH, body) == 200


def test_a_body_may_come_in_chunks(served):
    secret, address = served.github.app.webhook_secret.encode(), served.url.removeprefix("http://")
    signature = f"sha256={hmac.digest(secret, b'{}', 'sha256').hex()}"
    headers = {"X-GitHub-Event": "ping", "X-GitHub-Delivery": "1", "X-Hub-Signature-256": signature}
    for chunks, status in (([b"{", b"}"], 200), ([bytes(1 << 20)] * 26, 413)):
        with closing(http.client.HTTPConnection(address)) as connection:
            connection.request("POST", "/webhook", iter(chunks), headers)
            answer = connection.getresponse()
            assert answer.status == status
            assert answer.headers["Content-Security-Policy"] == "default-src 'none'"


def test_senders_that_stall_keep_nobody_waiting(served, post):
    with ExitStack() as stack:
        for length in [100, 10_000_000] * 20:
            stalled = http.client.HTTPConnection(served.url.removeprefix("http://"))
            stack.callback(stalled.close)
            stalled.request("POST", "/webhook", b"{", {"Content-Length": str(length)})
        for sent in [b"", b"POST /webhook HTTP/1.1\r\nHost"] * 5:
            address = ("127.0.0.1", served.url.rpartition(":")[2])
            stack.enter_context(socket.create_connection(address)).sendall(sent)
        began = time.monotonic()
        assert [post("ping", body) for body in (b"{}", bytes(1_000_000))] == [200, 200]
        assert time.monotonic() - began < 5  # sooner than any stalled sender is dropped


def test_a_silent_connection_is_closed(served):
    with socket.create_connection(("127.0.0.1", served.url.rpartition(":")[2]), 60) as silent:
        assert silent.recv(1) == b""


def test_no_example_payload_is_an_error_or_starts_anything(post, github, settle):
    payloads = examples()
    assert len(payloads) > 300
    before = len(github.requests)
    assert {post(event, json.dumps(payload).encode()) for event, payload in payloads} == {200, 202}
    settle()
    assert {request.path for request in github.requests[before:]} == {"/app"}


def test_example_payloads_that_are_meant_for_tenet_are_handled(post, create, settle, github):
    repo = create(project())
    issue = repo.open_issue("Anything")
    ours = {
        "installation": {"id": repo.installation.id},
        "repository": {"id": repo.id, "full_name": repo.full_name},
    }
    labeled = [p for event, p in examples() if (event, p.get("action")) == ("issues", "labeled")]
    dispatches = [payload for event, payload in examples() if event == DISPATCH]
    for payload in labeled:
        payload["label"]["name"], payload["issue"]["number"] = "tenet/agent:x", issue.number
        assert post("issues", json.dumps(payload | ours).encode()) == 202
    for payload in dispatches:
        assert post(DISPATCH, json.dumps(payload | ours | {"action": "tenet-run"}).encode()) == 202
    settle()
    assert len(issue.comments) == 1  # their sender has no access, and is told so once
    assert len(repo.check_runs) == len(dispatches) > 0


def test_an_event_that_nothing_handles_is_not_even_parsed():
    assert triggered("star", b"not JSON") == []
