"""Knowing when a service is up, without asking the agent file for a health check."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from ...text import clip
from .process import Process

START_SECONDS = 120
IDLE_SECONDS = 5  # after which a service that opens no socket is taken to be up
SETTLE_SECONDS = 0.25  # a database listens a moment before it answers
BUSY_SECONDS = 5  # the longest wait for a listening service to settle
TCP_LISTEN, UNIX_LISTEN = "0A", "00010000"


def await_service(process: Process, left: Callable[[str], str]) -> str:
    """Start the next service, and wait until it listens or ends. Returns its fault, if any."""
    known = _activity(process)[1]
    process.send("\n")
    began = busy_at = down_at = time.monotonic()
    last = None
    while process.status is None:
        now, status = time.monotonic(), left("status")
        if status not in ("", "0") or now - began > START_SECONDS:
            ending = f"exited with {status}" if status else f"took over {START_SECONDS} s"
            return f"it {ending}.\n{clip(left('log'), 2000)}"
        work, sockets = _activity(process)
        if work != last:
            last, busy_at = work, now
        if not (up := bool(status or sockets - known)):
            down_at = now
        if now - busy_at > (SETTLE_SECONDS if up else IDLE_SECONDS) or now - down_at > BUSY_SECONDS:
            break
        if (passed := process.wait(0.03)) and not passed.startswith("timed out"):
            return f"it {passed}."
    return ""


def _activity(process: Process) -> tuple[list[tuple[int, float]], set[str]]:
    """Each process's CPU time and, by inode, the sockets that any of them listens on."""
    work, held, listening = [], set[str](), set[str]()
    for member in process.members():
        with suppress(psutil.Error, OSError):
            work.append((member.pid, sum(member.cpu_times()[:2])))
            folder = Path(f"/proc/{member.pid}")
            held |= {str(fd.readlink())[len("socket:[") : -1] for fd in folder.glob("fd/*")}
            # psutil reads this machine's tables, and the sandbox has a network of its own.
            for table in folder.glob("net/tcp*"):
                listening |= _inodes(table, TCP_LISTEN, 9)
            listening |= _inodes(folder / "net/unix", UNIX_LISTEN, 6)
    return work, held & listening


def _inodes(table: Path, state: str, column: int) -> set[str]:
    rows = (line.split() for line in table.read_text(errors="replace").splitlines()[1:])
    return {row[column] for row in rows if len(row) > column and row[3] == state}
