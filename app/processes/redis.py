"""The private Redis: on a unix socket in its own folder, and on no port."""

import os
import shutil
from functools import partial
from pathlib import Path

from tenet.errors import TenetError
from tenet.service.queues import SOCKET

from .children import Pool

OPTIONS = {
    "port": "0",
    "unixsocket": SOCKET,  # relative to `dir`, since a socket's path is limited to 107 bytes
    "unixsocketperm": "600",
    "appendonly": "yes",
    "auto-aof-rewrite-min-size": "8mb",
    "save": "",
    "logfile": "redis.log",
    "loglevel": "warning",
}


def redis_pool(folder: Path) -> Pool:
    program = shutil.which("redis-server")
    if program is None:
        raise TenetError("redis-server is missing. Install it: sudo apt-get install redis-server")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    options = [word for name, value in OPTIONS.items() for word in (f"--{name}", value)]
    arguments = [program, "--dir", str(folder), *options]
    return Pool(f"Redis (see {folder / 'redis.log'})", partial(os.execv, program, arguments))
