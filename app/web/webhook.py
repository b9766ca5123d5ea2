"""Verify, store, enqueue, answer. GitHub allows ten seconds, and does not try again.

This is ASGI, since a thread and a Flask request would cost more than all that a delivery needs.
"""

import asyncio
import hmac
import logging
import re
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress

from a2wsgi.asgi_typing import HTTPScope, Receive, Send

from tenet.service.context import Service
from tenet.service.queues import EVENT
from tenet.service.triggers import triggered
from tenet.store.queue import deliveries
from tenet.store.queue.deliveries import Delivery

MAX_BYTES = 25 * 1024 * 1024  # GitHub's own limit
LARGE_BYTES, LARGE_AT_ONCE = 256 * 1024, 8  # anyone can send a body, so their memory is bounded
PATIENCE = 10  # seconds, as GitHub has
TOO_LARGE = 413, "The body is over 25 MB."
GUID = re.compile(r"(?=.{1,100}$)\w+(-\w+)*", re.ASCII)
HEADERS = (
    (b"content-type", b"text/plain; charset=utf-8"),
    (b"content-security-policy", b"default-src 'none'"),
    (b"x-content-type-options", b"nosniff"),
)
log = logging.getLogger(__name__)


class RejectedDelivery(Exception):
    """Its arguments are the status and the text of the answer."""


class Intake:
    """Deliveries that arrive during one write to the disk share the next."""

    def __init__(self) -> None:
        self._waiting = deque[tuple[Delivery, Future[int | None]]]()
        self._writer = ThreadPoolExecutor(1)

    def add(self, service: Service, delivery: Delivery) -> Future[int | None]:
        """Its id once it is durable, or None for a repeat."""
        self._waiting.append((delivery, stored := Future[int | None]()))
        stored.set_running_or_notify_cancel()  # a sender that hangs up can't take it back
        self._writer.submit(self._write, service)
        return stored

    def _write(self, service: Service) -> None:
        if not (batch := [self._waiting.popleft() for _ in range(len(self._waiting))]):
            return
        try:
            ids = deliveries.add_all(service.store, [delivery for delivery, _ in batch])
        except Exception as error:
            for _, stored in batch:
                stored.set_exception(error)
            return
        for (_, stored), id in zip(batch, ids, strict=True):
            stored.set_result(id)
        service.queues.enqueue_all(EVENT, filter(None, ids))


class Webhook:
    def __init__(self, service: Service) -> None:
        self._service, self._intake = service, Intake()
        self._large = asyncio.Semaphore(LARGE_AT_ONCE)

    async def __call__(self, scope: HTTPScope, receive: Receive, send: Send) -> None:
        try:
            status, text = await self._accept(await self._verified(scope, receive))
        except RejectedDelivery as refused:
            status, text = refused.args
        except Exception:
            log.exception("A delivery could not be stored")
            status, text = 500, "The delivery could not be stored."
        body = f"{text}\n".encode()
        headers = [*HEADERS, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body, "more_body": status == 413})
        if status == 413:
            await _discard(receive)
            await send({"type": "http.response.body", "body": b""})

    async def _verified(self, scope: HTTPScope, receive: Receive) -> Delivery:
        headers = dict(scope["headers"])
        if scope["method"] != "POST":
            raise RejectedDelivery(405, "GitHub posts its deliveries here.")
        if (secret := self._service.webhook_secret()) is None:
            raise RejectedDelivery(503, "TENET_WEBHOOK_SECRET is not set.")
        if int(headers.get(b"content-length", 0)) > MAX_BYTES:
            raise RejectedDelivery(*TOO_LARGE)
        try:
            async with asyncio.timeout(PATIENCE):
                body = await self._read(receive)
        except TimeoutError:
            raise RejectedDelivery(408, "The body did not arrive in time.") from None
        expected = b"sha256=" + hmac.digest(secret, body, "sha256").hex().encode()
        if not hmac.compare_digest(expected, headers.get(b"x-hub-signature-256", b"")):
            raise RejectedDelivery(401, "X-Hub-Signature-256 does not match TENET_WEBHOOK_SECRET.")
        guid = headers.get(b"x-github-delivery", b"").decode("latin-1")
        event = headers.get(b"x-github-event", b"").decode("latin-1")
        if not (event and GUID.fullmatch(guid)):
            raise RejectedDelivery(400, "X-GitHub-Event and X-GitHub-Delivery are needed.")
        return Delivery(guid, event, body)

    async def _accept(self, delivery: Delivery) -> tuple[int, str]:
        try:
            if not triggered(delivery.event, delivery.body):
                return 200, "Ignored: nothing here is for Tenet."
        except ValueError:
            return 400, "The body is not JSON."
        if await asyncio.wrap_future(self._intake.add(self._service, delivery)) is None:
            return 200, "Ignored: a repeat."
        return 202, "Queued."

    async def _read(self, receive: Receive) -> bytes:
        body, more, is_large = bytearray(), True, False
        async with AsyncExitStack() as held:
            while more:
                if len(body) > LARGE_BYTES and not is_large:
                    await held.enter_async_context(self._large)
                    is_large = True
                message = await receive()
                body += message.get("body", b"")  # type: ignore[arg-type]
                more = bool(message.get("more_body"))
                if len(body) > MAX_BYTES:
                    raise RejectedDelivery(*TOO_LARGE)
        return bytes(body)


async def _discard(receive: Receive) -> None:
    """A sender that is still writing would see only a broken pipe, and not the answer."""
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE):
            while (await receive()).get("more_body"):
                pass
