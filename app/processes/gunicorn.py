"""Threaded gunicorn, on a socket that outlives it so that a restart refuses no delivery."""

import logging
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from gunicorn.app.base import BaseApplication  # type: ignore[import-untyped]
from gunicorn.http.errors import ParseException  # type: ignore[import-untyped]
from werkzeug.exceptions import BadRequest
from werkzeug.wsgi import ClosingIterator

from tenet.errors import ConfigError

from ..web import application
from .children import Pool, die_with

BACKLOG = 2048
BODY_SECONDS = 10  # as long as GitHub waits for an answer
OPTIONS = {
    "worker_class": "gthread",
    "workers": 1,
    "threads": 64,  # a slow sender occupies one
    "keepalive": 0,  # one request a connection, which `_handle` relies on
    "graceful_timeout": 5,
    "control_socket_disable": True,
    "loglevel": "warning",
    "post_fork": lambda _arbiter, worker: die_with(worker.ppid),
}


class Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: socket.socket, create_app: Callable[[], Flask]) -> None:
        self._listener, self._create_app = listener, create_app
        super().__init__()

    def load_config(self) -> None:
        for name, value in OPTIONS.items():
            self.cfg.set(name, value)
        self.cfg.set("bind", f"fd://{self._listener.detach()}")
        self.cfg.set("on_starting", _use_tenets_log)

    def load(self) -> WSGIApplication:
        app = self._create_app()
        app.register_error_handler(ParseException, lambda _: BadRequest())  # a broken chunk
        return partial(_handle, app)


def web_pool(listener: socket.socket) -> Pool:
    return Pool("gunicorn", lambda: Gunicorn(listener, application.create).run())


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ConfigError(
            f"Can't listen on {host}:{port}: {cause}. Choose another --host or --port."
        ) from None
    # Connections inherit this, so a sender that vanishes does not occupy a thread for ever.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return listener


def _handle(
    app: WSGIApplication, environ: WSGIEnvironment, start_response: StartResponse
) -> Iterable[bytes]:
    """Call the app with a deadline for the request's body, for which gunicorn has no setting."""
    if environ.get("CONTENT_LENGTH"):
        # With this flag, Werkzeug would accept a body that ends before its declared length.
        environ.pop("wsgi.input_terminated", None)
    deadline = threading.Timer(BODY_SECONDS, _stop_reading, [environ["gunicorn.socket"]])
    deadline.start()
    return ClosingIterator(app(environ, start_response), partial(_finish, environ, deadline))


def _finish(environ: WSGIEnvironment, deadline: threading.Timer) -> None:
    """Discard the unread body, or a sender that is still writing would never see the answer."""
    with suppress(OSError, ParseException):
        while deadline.is_alive() and environ["wsgi.input"].read(65_536):
            pass
    deadline.cancel()
    # Otherwise gunicorn accepts no connection while it waits up to 2 s for this sender to hang up.
    _stop_reading(environ["gunicorn.socket"])


def _stop_reading(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RD)


def _use_tenets_log(_arbiter: Any) -> None:
    log = logging.getLogger("gunicorn.error")
    log.handlers.clear()
    log.propagate = True
