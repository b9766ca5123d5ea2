"""One streamed request, read to its end or to a deadline. Importing this imports the SDK."""

import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import anthropic
import httpx2
from anthropic.types import Message

from ..text import one_line
from .failures import ModelError, Outage, OutOfTime, explain

IDLE_SECONDS = 300
UNANSWERED_SECONDS = 30  # a stream begins at once, however long the model then thinks
CONNECT_SECONDS = 10


class Failed(Exception):
    def __init__(self, error: ModelError, *, free: bool) -> None:
        self.error = error
        self.free = free  # the model certainly did no work that could be billed


@cache
def certificates() -> ssl.SSLContext:
    """Reading them takes 25 ms, so one reading serves every client and every fork."""
    return httpx2.create_ssl_context()


def connect(key: str, url: str) -> anthropic.Anthropic:
    http = anthropic.DefaultHttpxClient(verify=certificates())
    # The SDK's own retries would be requests that the ledger never saw.
    return anthropic.Anthropic(api_key=key, base_url=url, max_retries=0, http_client=http)


def receive(client: anthropic.Anthropic, request: dict[str, Any], deadline: float) -> Message:
    left = max(deadline - time.monotonic(), 0.001)
    timeout = httpx2.Timeout(min(left, IDLE_SECONDS), connect=min(left, CONNECT_SECONDS))
    stream = None
    try:
        with (
            client.messages.stream(**request, timeout=timeout) as stream,
            _hang_up_at(deadline, stream.response),
        ):
            # The SDK takes a body that just ends for a whole message.
            if "message_stop" not in {event.type for event in stream}:
                raise ValueError("the answer was cut short")
            return stream.get_final_message()
    except anthropic.APIStatusError as error:
        raise Failed(explain(error, request["model"]), free=error.status_code != 200) from error
    except (anthropic.APIError, ValueError) as error:  # ValueError: the stream held broken JSON
        unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        unanswered = stream is None and left >= UNANSWERED_SECONDS
        if time.monotonic() >= deadline and not (unsent or unanswered):
            raise Failed(OutOfTime("The model did not answer in time."), free=False) from error
        cause = f"No whole answer came from {client.base_url.host}: {one_line(str(error))}"
        raise Failed(Outage(f"{cause.rstrip('.')}."), free=unsent) from error


@contextmanager
def _hang_up_at(deadline: float, response: httpx2.Response) -> Iterator[None]:
    """Pings keep a stalled stream within every timeout, and the SDK does not hand them on."""
    connection = response.extensions["network_stream"].get_extra_info("socket")

    def hang_up() -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), hang_up)
    timer.daemon = True
    try:
        timer.start()
        yield
    finally:
        timer.cancel()
