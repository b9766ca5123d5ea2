"""Records which functions each test calls. The source must have call probes for that."""

from __future__ import annotations

import atexit
import json
import os
import posix  # tests that fake the file system replace `os`
import sys

RECORD, ROOT = os.environ["TENET_CALLS"], os.path.realpath(os.environ["TENET_ROOT"])

called: set[int] = vars(sys).setdefault("_tenet_called", set())
# A process that a test starts works for that test.
current = json.loads(os.environ.get("TENET_TEST") or "{}")


def begin(file: str = "", test: str = "") -> None:
    """The calls from now on are this test's, or nobody's."""
    write()
    current.update(file=file and os.path.relpath(os.path.realpath(file), ROOT), test=test)
    os.environ["TENET_TEST"] = json.dumps(current)


@atexit.register
def write() -> None:
    if called or current.get("file"):
        line = json.dumps({**current, "called": [*called]})
        called.clear()
        descriptor = posix.open(RECORD, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        posix.write(descriptor, f"{line}\n".encode())
        posix.close(descriptor)
