"""GitHub's webhook: verify, store, enqueue, answer. GitHub waits ten seconds and never retries."""

import hmac
import re
import threading
from tempfile import SpooledTemporaryFile

from flask import Blueprint, Response, abort, request
from werkzeug.exceptions import HTTPException

from tenet.service.context import current
from tenet.service.queues import EVENT
from tenet.service.triggers import triggered
from tenet.store.queue import deliveries

MAX_BYTES = 25 * 1024 * 1024  # GitHub's own limit
IN_MEMORY_BYTES = 256 * 1024
GUID = re.compile(r"(?=.{1,100}$)\w+(-\w+)*", re.ASCII)
# Threads queue here. Waiting inside SQLite instead, each would poll with pauses of up to 100 ms.
_storing = threading.Lock()
blueprint = Blueprint("webhook", __name__)


@blueprint.post("/webhook")
def receive() -> Response:
    service, body = current(), _verified_body()
    event = request.headers.get("X-GitHub-Event", "")
    guid = request.headers.get("X-GitHub-Delivery", "")
    if not (event and GUID.fullmatch(guid)):
        abort(400, "X-GitHub-Event and X-GitHub-Delivery are needed.")
    try:
        if not triggered(event, body):
            return _answer(200, "Ignored: nothing here is for Tenet.")
    except ValueError:
        abort(400, "The body is not JSON.")
    with _storing:
        delivery_id = deliveries.add(service.store, guid, event, body)
    if delivery_id is None:
        return _answer(200, "Ignored: a repeat.")
    service.queues.enqueue(EVENT, delivery_id)
    return _answer(202, "Queued.")


@blueprint.errorhandler(HTTPException)
def _refused(error: HTTPException) -> Response:
    reasons = {413: "The body is over 25 MB.", 500: "The delivery could not be stored."}
    status = error.code or 500
    return _answer(status, reasons.get(status, error.description or ""))


def _verified_body() -> bytes:
    """Anyone can send a large body, so it stays on disk until its signature has been checked."""
    if (secret := current().webhook_secret()) is None:
        abort(503, "TENET_WEBHOOK_SECRET is not set.")
    request.max_content_length = MAX_BYTES
    digest = hmac.new(secret, digestmod="sha256")
    with SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(current().settings.home)) as body:
        while chunk := request.stream.read(IN_MEMORY_BYTES):
            digest.update(chunk)
            body.write(chunk)
        signature = request.headers.get("X-Hub-Signature-256", "")
        if not hmac.compare_digest(f"sha256={digest.hexdigest()}".encode(), signature.encode()):
            abort(401, "X-Hub-Signature-256 does not match TENET_WEBHOOK_SECRET.")
        body.seek(0)
        return body.read()


def _answer(status: int, text: str) -> Response:
    headers = {"Content-Security-Policy": "default-src 'none'"}
    return Response(f"{text}\n", status, headers, mimetype="text/plain")
