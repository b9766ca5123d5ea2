"""One streamed request, read to its end or to a deadline. Importing this imports the SDK."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import anthropic
import httpx2
from anthropic.types import Message

from ..text import one_line
from .failures import WORKSPACE_HEADER, ModelError, Outage, OutOfTime, explain
from .prices import Usage

IDLE_SECONDS = 300
UNANSWERED_SECONDS = 30  # a stream begins at once, however long the model then thinks
CONNECT_SECONDS = 10
MARGIN_TOKENS, MARGIN_TOKENS_A_SECOND = 500, 200  # of output, for a stream that the API ends


class StreamFailed(Exception):
    def __init__(self, error: ModelError, used: Usage | None) -> None:
        self.error = error
        self.used = used  # the most that can be billed; None to charge the whole reservation


@dataclass
class _Progress:
    """The usage seen so far in a stream, to charge for it if the stream fails."""

    began: float = field(default_factory=time.monotonic)
    usage: Usage = field(default_factory=Usage)
    streamed: int = 0  # bytes, and so at least as many as tokens
    ended: bool = False

    def see(self, event: Any) -> None:
        if event.type == "message_start":
            self.usage = Usage.of(event.message.usage.to_dict())
        elif event.type == "message_delta":
            self.usage = replace(self.usage, output=event.usage.output_tokens)
        elif event.type == "content_block_delta":
            parts = (getattr(event.delta, key, "") for key in ("text", "thinking", "partial_json"))
            self.streamed += len("".join(parts).encode(errors="replace"))
        self.ended |= event.type == "message_stop"

    def with_margin(self, max_tokens: int) -> Usage:
        """Thinking is billed but usually not streamed, so the margin grows with the time taken."""
        margin = MARGIN_TOKENS + MARGIN_TOKENS_A_SECOND * (time.monotonic() - self.began)
        output = max(self.usage.output, self.streamed) + int(margin)
        return replace(self.usage, output=min(output, max_tokens))


def connect(key: str, url: str, workspace: str | None) -> anthropic.Anthropic:
    headers = {WORKSPACE_HEADER: workspace} if workspace else {}
    # The SDK's own retries would be requests that the ledger never saw.
    return anthropic.Anthropic(api_key=key, base_url=url, default_headers=headers, max_retries=0)


def receive(client: anthropic.Anthropic, request: dict[str, Any], deadline: float) -> Message:
    left = max(deadline - time.monotonic(), 0.001)
    timeout = httpx2.Timeout(min(left, IDLE_SECONDS), connect=min(left, CONNECT_SECONDS))
    stream, progress = None, _Progress()
    try:
        with (
            client.messages.stream(**request, timeout=timeout) as stream,
            _hang_up_at(deadline, stream.response),
        ):
            for event in stream:
                progress.see(event)
            if not progress.ended:  # the SDK does not notice a truncated stream
                raise ValueError("the answer was cut short")
            return stream.get_final_message()
    except anthropic.APIStatusError as error:
        # An API error has stopped the model. After a dropped connection it may keep generating.
        used = progress.with_margin(request["max_tokens"]) if error.status_code == 200 else Usage()
        raise StreamFailed(explain(error, request["model"]), used) from error
    except (anthropic.APIError, ValueError) as error:  # ValueError: the stream held broken JSON
        unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        unanswered = stream is None and left >= UNANSWERED_SECONDS
        if time.monotonic() >= deadline and not (unsent or unanswered):
            raise StreamFailed(OutOfTime("The model did not answer in time."), None) from error
        cause = f"No complete answer came from {client.base_url.host}: {one_line(str(error))}"
        raise StreamFailed(Outage(f"{cause.rstrip('.')}."), Usage() if unsent else None) from error


@contextmanager
def _hang_up_at(deadline: float, response: httpx2.Response) -> Iterator[None]:
    """Close the socket at the deadline. A read timeout is not enough: pings keep resetting it."""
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
