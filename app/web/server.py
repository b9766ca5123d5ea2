"""What gunicorn serves: the webhook in its event loop, and Flask's pages in threads."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from a2wsgi import WSGIMiddleware
from a2wsgi.asgi_typing import ASGIApp, Receive, ReceiveEvent, Scope, Send
from werkzeug.exceptions import ClientDisconnected

from tenet.service.context import current

from . import application
from .webhook import Webhook

THREADS = 8


def create() -> ASGIApp:
    flask, webhook = application.create(), Webhook(current())

    def terminated(environ: Any, start: Any) -> Iterable[bytes]:
        """Without this flag, Flask takes a form that a proxy sends in chunks for an empty one."""
        return flask(environ | {"wsgi.input_terminated": True}, start)

    pages = WSGIMiddleware(terminated, THREADS)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] == "/webhook":
            await webhook(scope, receive, send)
        else:
            await pages(scope, partial(_receive_whole, receive), send)

    return route


async def _receive_whole(receive: Receive) -> ReceiveEvent:
    """A form that is cut short would otherwise be saved as if its last boxes were unticked."""
    if (message := await receive())["type"] == "http.disconnect":
        raise ClientDisconnected
    return message
