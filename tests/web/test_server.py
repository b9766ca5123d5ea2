"""The pages behind gunicorn's event loop."""

import asyncio

import pytest
from flask import Flask, request
from tenet.app.web import application, server


@pytest.mark.parametrize("headers", [[], [(b"content-length", b"7")]])
@pytest.mark.parametrize(
    ("last", "status", "saved"),
    [
        ({"type": "http.request", "body": b"&b=2"}, 200, [{"a": "1", "b": "2"}]),
        ({"type": "http.disconnect"}, 400, []),
    ],
)
def test_a_form_is_taken_whole_or_not_at_all(site, monkeypatch, headers, last, status, saved):
    forms, sent, flask = [], [], Flask(__name__)
    flask.post("/")(lambda: forms.append(request.form.to_dict()) or "")
    monkeypatch.setattr(application, "create", lambda: flask)
    messages = [last, {"type": "http.request", "body": b"a=1", "more_body": True}]
    scope = {"type": "http", "method": "POST", "path": "/", "query_string": b""}
    form = (b"content-type", b"application/x-www-form-urlencoded")
    scope |= {"http_version": "1.1", "headers": [form, *headers]}

    async def receive():
        return messages.pop()

    async def send(message):
        sent.append(message)

    asyncio.run(server.create()(scope, receive, send))

    assert (sent[0]["status"], forms) == (status, saved)
