"""Request bodies that are cut off, too large or too slow, through a real gunicorn."""

import socket
import time
from contextlib import ExitStack

import pytest
from flask import request
from tenet.app.processes import children, gunicorn
from tenet.app.web import application

HEAD = b"POST /echo HTTP/1.1\r\nHost: x\r\nContent-Type: application/x-www-form-urlencoded\r\n"
SIZED = HEAD + b"Content-Length: 7\r\n\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n3\r\na=1\r\n"
LARGE = b"&b=" + b"2" * application.CONFIG["MAX_CONTENT_LENGTH"]


def with_echo():
    app = application.create()
    app.config["WTF_CSRF_ENABLED"] = False
    app.post("/echo")(lambda: f"saved {','.join(request.form)}")
    return app


@pytest.fixture
def connect(site, monkeypatch):
    monkeypatch.setattr(gunicorn, "BODY_SECONDS", 2)
    site.store.engine.dispose()
    with gunicorn.listen("127.0.0.1", 0) as listener, ExitStack() as stack:
        server = children.fork("gunicorn", lambda: gunicorn.Gunicorn(listener, with_echo).run())
        stack.callback(children.stop, [server], 10)

        def connect(sent):
            connection = stack.enter_context(socket.create_connection(listener.getsockname(), 60))
            connection.sendall(sent)
            return connection

        yield connect


def answer(connection):
    with connection.makefile("rb") as stream:
        text = stream.read().decode()
    return int(text.split()[1]), text.partition("saved ")[2]


def test_a_form_is_taken_whole_or_not_at_all(connect):
    for sent, expected in (
        (SIZED + b"a=1&b=2", (200, "a,b")),
        (SIZED + b"a=1", (400, "")),
        (CHUNKED + b"4\r\n&b=2\r\n0\r\n\r\n", (200, "a,b")),
        (CHUNKED, (400, "")),
        (CHUNKED + b"4\r\n&b", (400, "")),
        (CHUNKED + b"4\r\n&b=2", (400, "")),
        (CHUNKED + b"%x\r\n%b\r\n0\r\n\r\n" % (len(LARGE), LARGE), (413, "")),
    ):
        (connection := connect(sent)).shutdown(socket.SHUT_WR)
        assert answer(connection) == expected, sent[:200]


def test_stalled_bodies_are_refused_together_at_the_deadline(connect):
    assert answer(connect(SIZED + b"a=1&b=2"))[0] == 200  # the server is up
    began = time.monotonic()
    stalled = [connect(SIZED + b"a=1") for _ in range(20)]
    assert {answer(connection) for connection in stalled} == {(400, "")}
    assert time.monotonic() - began < 15  # 40 s if gunicorn waits for each sender to hang up
