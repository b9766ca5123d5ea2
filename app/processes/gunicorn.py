"""Starting gunicorn on a socket that outlives it, so that a restart refuses no delivery."""

import gc
import logging
import os
import socket
import sys
from functools import partial
from typing import Any

from tenet.errors import ConfigError

from .children import Pool, die_with

BACKLOG = 2048

# Gunicorn reads this module as its configuration.
workers = 1
worker_class = "asgi"
asgi_lifespan = "off"
keepalive = 4
graceful_timeout = 5
control_socket_disable = True
loglevel = "warning"
wsgi_app = "tenet.app.web.server:create()"


class Relay(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """Gunicorn's master seldom logs, and would hold 55 MB for Tenet's format."""
        from .supervisor import start_logging

        start_logging()
        logging.getLogger().handle(record)


def on_starting(server: Any) -> None:
    server.log.error_log.handlers[:] = [Relay()]


def post_fork(server: Any, worker: Any) -> None:
    die_with(worker.ppid)


def post_worker_init(worker: Any) -> None:
    """The ASGI worker would cut the backlog to 100, and never close a silent connection."""
    from gunicorn.asgi.protocol import ASGIProtocol  # type: ignore[import-untyped]

    class Connection(ASGIProtocol):  # type: ignore[misc]
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._arm_keepalive_timer()

    serve = partial(worker.loop.create_server, partial(Connection, worker), backlog=BACKLOG)
    worker.loop.create_server = lambda _, **options: serve(**options)
    gc.freeze()  # or a full collection stalls every delivery for a tenth of a second


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise ConfigError(
            f"Can't listen on {host}:{port}: {cause}. Choose another --host or --port."
        ) from None


def web_pool(listener: socket.socket) -> Pool:
    return Pool("gunicorn", partial(_exec, listener))


def _exec(listener: socket.socket) -> None:
    listener.set_inheritable(True)
    options = ["--config", f"python:{__name__}", "--bind", f"fd://{listener.fileno()}"]
    # Not `-m gunicorn`, which would import from whatever folder the service was started in.
    launch = "from gunicorn.app.wsgiapp import run; run()"
    os.execv(sys.executable, [sys.executable, "-P", "-c", launch, *options])
