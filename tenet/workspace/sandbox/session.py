"""Commands in a sandbox, with the agent's services running beside them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import psutil

from ...errors import TenetError
from ...text import clip
from ..files import read_inside
from .base import Sandbox, SandboxSpec
from .cpu import Need, reserve, wait_for_timing_eval
from .limits import Watchdog
from .process import Output, Process

START_SECONDS = 60
# The sandbox's first process. It waits for a line before each service, and before the command.
# Its `echo` fails if Tenet died before --die-with-parent took effect.
LAUNCH = """
echo || exit
io=$1 command=$2 n=0; shift 2
for service; do
  read -r; n=$((n + 1))
  { bash -c "$service"; echo $? > "$io/service-$n.status"; } < /dev/null &> "$io/service-$n.log" &
done
read -r
bash -c "$command"
exit
"""

SERVICE_SECONDS = 120
IDLE_SECONDS = 5  # a service that opens no socket counts as started after this long idle
SETTLE_SECONDS = 0.25  # a database listens a moment before it answers
BUSY_SECONDS = 5  # the longest wait for a listening service to settle
TCP_LISTEN, UNIX_LISTEN = "0A", "00010000"


class ServiceFailed(TenetError):
    pass


@dataclass(frozen=True)
class Session:
    """One throwaway tree. Its commands see each other's files, but no process outlives one."""

    sandbox: Sandbox
    spec: SandboxSpec
    folder: Path
    watchdog: Watchdog

    @classmethod
    @contextmanager
    def open(cls, sandbox: Sandbox, spec: SandboxSpec) -> Iterator[Self]:
        with sandbox.prepared(spec) as folder:
            yield cls(sandbox, spec, folder, Watchdog(sandbox.limits, folder))
            wait_for_timing_eval()

    @property
    def upper(self) -> Path:
        return self.folder / "upper"

    def run(self, command: str, timeout: float, alone: bool = False) -> Output:
        """Run a command on a reserved core, so that other runs can't make it time out."""
        return self.run_at_once(command, timeout, Need.TIMING if alone else Need.CORE)

    def run_at_once(self, command: str, timeout: float, need: Need = Need.LIGHT) -> Output:
        with reserve(need), self.started(command) as process:
            began = time.monotonic()
            process.send("", last=True)
            return process.take(process.wait(timeout), time.monotonic() - began)

    @contextmanager
    def started(self, command: str) -> Iterator[Process]:
        for stale in self.folder.glob("io/service-*.status"):
            stale.unlink()
        argv = ["bash", "--norc", "-c", LAUNCH, "tenet", self.sandbox.io, command]
        argv += self.spec.services
        with self.sandbox.start(self.spec, self.folder, argv, self.watchdog) as process:
            process.wait(START_SECONDS, lambda: bool(process.stdout))
            if not process.stdout:  # report a broken sandbox as such, not as a failed command
                self.sandbox.check()
            del process.stdout[:1]
            for number, service in enumerate(self.spec.services, 1):
                if fault := await_service(process, partial(self.left_by_service, number)):
                    raise ServiceFailed(f"The service `{service}` did not start: {fault}")
            process.send("\n")
            yield process

    def left(self, name: str, limit: int = 64 * 1024 * 1024) -> bytes:
        """A file that a command left in `Sandbox.io`; empty if it left none."""
        try:
            return read_inside(self.folder / "io", name, limit)[0]
        except OSError:
            return b""

    def left_by_service(self, number: int, kind: str) -> str:
        return self.left(f"service-{number}.{kind}").decode(errors="replace").strip()


def await_service(process: Process, left: Callable[[str], str]) -> str:
    """Start the next service, and wait until it listens or ends. Returns its fault, if any."""
    known = _activity(process)[1]
    process.send("\n")
    began = busy_at = down_at = time.monotonic()
    last = None
    while process.status is None:
        now, status = time.monotonic(), left("status")
        if status not in ("", "0") or now - began > SERVICE_SECONDS:
            ending = f"exited with {status}" if status else f"took over {SERVICE_SECONDS} s"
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
