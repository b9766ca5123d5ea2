"""Anthropic's Messages API on loopback. It says what a test scripts, and refuses like the real one.

with FakeAnthropic() as claude:
    claude.script(bash("ls"), say("Done."))
    claude.on("<diff", structured(findings=[]))
"""

import itertools
import json
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from . import anthropic_batches
from . import anthropic_rules as rules
from .anthropic_replies import (
    Reply,
    bash,
    call,
    cut_stream,
    edit,
    http_error,
    say,
    stall,
    stream_error,
    structured,
    together,
    truncated_call,
)
from .anthropic_rules import Refused, require

__all__ = ["FakeAnthropic", "Reply", "bash", "call", "cut_stream", "edit", "http_error", "say"]
__all__ += ["stall", "stream_error", "structured", "text_of", "together", "truncated_call"]


def text_of(value):
    """Every string in a request, or in a part of one."""
    if isinstance(value, dict):
        return text_of(list(value.values()))
    return "\n".join(map(text_of, value)) if isinstance(value, list) else str(value)


class FakeAnthropic:
    """A reply comes from the first matching `on` with any left, else `script`, else `always`.

    Any reply may be a function of the request's body. A request with no reply is a refusal.
    """

    key = "sk-ant-api03-stand-in-0123456789abcdef"

    def __init__(self, latency=0.0):
        self.latency = latency
        self.models = dict(rules.MODELS)
        self.requests = []  # the bodies sent to /v1/messages
        self.usages = []  # one for each message that was begun
        self.workspace = None  # set it for a key that is not tied to one workspace
        self.batches = anthropic_batches.Batches(self._answer_batched)
        self.cache = {}  # each prefix's lifetime and last use; clear it to lose them early
        self._refusals, self._read = [], 0
        self._routes, self._script, self._always = [], deque(), None
        self._ids, self._lock, self.closing = (
            itertools.count(1),
            threading.RLock(),
            threading.Event(),
        )

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": self.key}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        unread = self._refusals[self._read :]
        assert not unread, f"The Messages API refused requests: {unread}"

    @property
    def refusals(self):
        """Why requests were answered 400. A test that reads them has expected them."""
        self._read = len(self._refusals)
        return list(self._refusals)

    def script(self, *replies):
        self._script.extend(replies)
        return self

    def on(self, text_in_request, *replies):
        self._routes.append((text_in_request, deque(replies)))
        return self

    def always(self, reply):
        self._always = reply
        return self

    def answer(self, method, path, headers, raw):
        """Returns the reply, its JSON, and whether to stream it."""
        try:
            return self._answer(method, path, headers, raw)
        except Refused as refused:
            if refused.status == 400:
                self._refusals.append(str(refused))
            return http_error(refused.status, str(refused)), None, False

    def _answer(self, method, path, headers, raw):
        key = headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        require(key == self.key, "invalid API key", 401)
        require(headers.get("anthropic-version") == rules.VERSION, "anthropic-version: not valid")
        rules.check_workspace(headers.get("anthropic-workspace-id"), self.workspace)
        if path.startswith(anthropic_batches.PATH):
            return Reply(), self.batches.serve(method, path, raw, self.url), False
        if method == "GET" and path.startswith("/v1/models/"):
            return Reply(), self._describe(path.removeprefix("/v1/models/")), False
        require(path in ("/v1/messages", "/v1/messages/count_tokens"), "Not found", 404)
        body = self._accept(raw, counting := path.endswith("count_tokens"))
        size = rules.prefixes(body)[-1][1]
        if counting:
            return Reply(), {"input_tokens": size}, False
        require("max_tokens" in body, "max_tokens: Field required")
        window = self._limits(body["model"])[0]
        require(size <= window, f"prompt is too long: {size} tokens > {window} maximum")
        reply = self._pick(body)
        self.closing.wait(self.latency)
        return (
            reply,
            self._message(body, reply) if reply.status == 200 else None,
            body.get("stream"),
        )

    def _answer_batched(self, params):
        if not self.batches.cache_hits:
            self.cache.clear()
        headers = {"x-api-key": self.key, "anthropic-version": rules.VERSION}
        headers["anthropic-workspace-id"] = self.workspace
        return self.answer("POST", "/v1/messages", headers, json.dumps(params))[:2]

    def _accept(self, raw, counting):
        try:
            body = json.loads(raw)
            if not counting:
                self.requests.append(body)
            rules.check(body, self._limits(body["model"]))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Refused(f"The request body is not valid: {error!r}") from error
        return body

    def _limits(self, model):
        require(model in self.models, f"model: {model}", 404)
        return self.models[model]

    def _describe(self, model):
        window, output = self._limits(model)
        info = {"type": "model", "id": model, "display_name": model, "lifecycle": "active"}
        limits = {"max_input_tokens": window, "max_tokens": output}
        return info | limits | {"created_at": "2026-10-21T00:00:00Z"}

    def _pick(self, body):
        text = text_of(body)
        with self._lock:
            queues = [queue for wanted, queue in self._routes if wanted in text] + [self._script]
            reply = next((queue.popleft() for queue in queues if queue), self._always)
        require(reply, f"The test scripted no reply to: {text_of(body['messages'][-1])[:300]}")
        return reply(body) if callable(reply) else reply

    def _message(self, body, reply):
        content = [{"type": "thinking", "thinking": "", "signature": rules.signature(body)}]
        for block in reply.blocks:
            is_call = block["type"] == "tool_use"
            content.append(block | {"id": f"toolu_{next(self._ids):06}"} if is_call else block)
        wanted = max(reply.output_tokens, sum(map(rules.tokens, content)))
        with self._lock:
            usage, lifetimes = rules.input_usage(body, self.cache)
            self.usages.append(usage := usage | {"output_tokens": min(wanted, body["max_tokens"])})
        return {
            "type": "message",
            "id": f"msg_{next(self._ids):06}",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": "max_tokens" if wanted > body["max_tokens"] else reply.stop_reason,
            "stop_sequence": None,
            "usage": usage | {"cache_creation": lifetimes},
        }


def events(message):
    """A message's stream, up to but without its stop reason."""
    start = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | start}
    for index, block in enumerate(message["content"]):
        kind, delta, name = {
            "thinking": ("signature", "signature_delta", "signature"),
            "text": ("text", "text_delta", "text"),
            "tool_use": ("input", "input_json_delta", "partial_json"),
        }[block["type"]]
        whole = json.dumps(block[kind]) if kind == "input" else block[kind]
        cut = message["stop_reason"] == "max_tokens" and block is message["content"][-1]
        whole = whole[:-3] if cut and kind == "input" else whole
        empty = block | {kind: {} if kind == "input" else ""}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        middle = len(whole) // 2
        for part in [whole] if kind == "signature" else [whole[:middle], whole[middle:]]:
            yield {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": delta, name: part},
            }
        yield {"type": "content_block_stop", "index": index}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):  # clients hang up at their deadlines
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = urlsplit(self.path).path
        reply, message, stream = self.server.fake.answer(self.command, path, self.headers, raw)
        if stream and reply.status == 200:
            self._stream(reply, message)
        elif reply.fault:
            self.close_connection = True
        else:
            body = message or {"type": "error", "error": reply.error}
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            self._head(reply, {"content-type": "application/json", "content-length": len(data)})
            self.wfile.write(data)

    do_GET = do_DELETE = do_POST

    def _head(self, reply, headers):
        self.send_response(reply.status)
        for name, value in (headers | reply.headers | {"request-id": "req_standin"}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def _stream(self, reply, message):
        self._head(reply, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events(message):
            self._send(event)
        until = time.monotonic() + reply.seconds
        while time.monotonic() < until and not self.server.fake.closing.wait(0.02):
            if reply.fault == "stall":
                self._send({"type": "ping"})
        if reply.fault in ("cut", "stall", "silence"):
            self.close_connection = True
            return
        if reply.fault == "error":
            self._send({"type": "error", "error": reply.error})
        elif not reply.fault:
            delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
            self._send({"type": "message_delta", "delta": delta, "usage": message["usage"]})
            self._send({"type": "message_stop"})
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, event):
        data = f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
