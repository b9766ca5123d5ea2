"""What gunicorn serves: the webhook in its event loop, and Flask's pages in threads."""

from a2wsgi import WSGIMiddleware
from a2wsgi.asgi_typing import ASGIApp, Receive, Scope, Send

from tenet.service.context import current

from . import application
from .webhook import Webhook

THREADS = 8


def create() -> ASGIApp:
    pages = WSGIMiddleware(application.create(), THREADS)  # type: ignore[arg-type]
    webhook = Webhook(current())

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] == "/webhook":
            await webhook(scope, receive, send)
        else:
            await pages(scope, receive, send)

    return route
