"""Signed deliveries from GitHub's published examples, each on a connection of its own."""

import hmac
import json
import random
import socket
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from tenet.service.triggers import triggered
from tests.service.test_webhook import examples
from tests.standins.github.repo import Repo

# Of a hundred deliveries from a team's repository with CI, those that ask nothing of Tenet.
IDLE = {"status": 25, "check_suite": 20, "pull_request": 14, "push": 10, "issue_comment": 9}
IDLE |= {"pull_request_review": 6, "issues": 6}


def stream(repo: Repo, size: int, relevant: float, seed: int) -> Iterator[bytes]:
    """Whole requests with bodies of at least `size`. The relevant are pushes to the base."""
    dice, secret = random.Random(seed), repo.github.app.webhook_secret.encode()
    idle: dict[str, list[bytes]] = {event: [] for event in IDLE}
    pushes = []
    for event, payload in (example for example in examples() if example[0] in IDLE):
        ours = {"id": repo.id, "full_name": repo.full_name, "default_branch": "main"}
        payload["repository"] |= ours
        payload["installation"] = {"id": repo.installation.id}
        if not triggered(event, body := _padded(payload, size, dice)):
            idle[event].append(_signed(event, body, secret))
        if event == "push":
            body = _padded(payload | {"ref": "refs/heads/main"}, size, dice)
            pushes.append(_signed(event, body, secret))
    while True:
        [event] = dice.choices(list(IDLE), list(IDLE.values()))
        rest = dice.choice(pushes if dice.random() < relevant else idle[event])
        yield f"POST /webhook HTTP/1.1\r\nX-GitHub-Delivery: {uuid.uuid4()}\r\n".encode() + rest


def _padded(payload: dict[str, object], size: int, dice: random.Random) -> bytes:
    lacking = max(0, size - len(json.dumps(payload)))
    more = [{"id": dice.randbytes(20).hex(), "number": n} for n in range(lacking // 66)]
    return json.dumps(payload | {"padding": more}).encode()


def _signed(event: str, body: bytes, secret: bytes) -> bytes:
    headers = {
        "Host": "localhost",
        "Connection": "close",
        "Content-Type": "application/json",
        "Content-Length": len(body),
        "X-GitHub-Event": event,
        "X-Hub-Signature-256": f"sha256={hmac.digest(secret, body, 'sha256').hex()}",
    }
    return "".join(f"{k}: {v}\r\n" for k, v in headers.items()).encode() + b"\r\n" + body


def send(port: int, requests: Iterator[bytes], seconds: int, rate: int) -> list[float]:
    """Send at a fixed rate, and return each delivery's wait, counted from when it was due."""
    began, waits = time.perf_counter(), []
    with ThreadPoolExecutor(rate) as senders:
        for number in range(seconds * rate):
            request, due = next(requests), began + number / rate
            time.sleep(max(0, due - time.perf_counter()))
            waits.append(senders.submit(_deliver, port, request, due))
    return [wait.result() for wait in waits]


def _deliver(port: int, request: bytes, due: float) -> float:
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(request)
        with connection.makefile("rb") as stream:
            answer = stream.read()
    assert int(answer.split()[1]) in (200, 202), answer
    return time.perf_counter() - due
