"""Commands in a sandbox, with the agent's services running beside them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from ...errors import TenetError
from ..files import read_inside
from .base import Box, Sandbox
from .cpu import core, machine, wait_for_timing_eval
from .limits import Watchdog
from .process import Output, Process
from .services import await_service

START_SECONDS = 60
# The sandbox's first process. It waits for a line before each service, and before the command.
# Its `echo` fails if Tenet died before the kernel could promise to end the sandbox with it.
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


class ServiceFailed(TenetError):
    pass


@dataclass(frozen=True)
class Session:
    """One throwaway tree. Its commands see each other's files, but no process outlives one."""

    sandbox: Sandbox
    box: Box
    folder: Path
    watchdog: Watchdog

    @classmethod
    @contextmanager
    def open(cls, sandbox: Sandbox, box: Box) -> Iterator[Self]:
        with sandbox.prepared(box) as folder:
            yield cls(sandbox, box, folder, Watchdog(sandbox.limits, folder))
            wait_for_timing_eval()

    @property
    def upper(self) -> Path:
        return self.folder / "upper"

    def run(self, command: str, timeout: float, alone: bool = False) -> Output:
        """On a core of its own, so that other runs don't bring it nearer to its timeout."""
        with core():
            return self.run_at_once(command, timeout, alone)

    def run_at_once(self, command: str, timeout: float, alone: bool = False) -> Output:
        with machine(alone), self.started(command) as process:
            began = time.monotonic()
            process.send("", last=True)
            return process.take(process.wait(timeout), time.monotonic() - began)

    @contextmanager
    def started(self, command: str) -> Iterator[Process]:
        for stale in self.folder.glob("io/service-*.status"):
            stale.unlink()
        argv = ["bash", "--norc", "-c", LAUNCH, "tenet", self.sandbox.io, command]
        argv += self.box.services
        with self.sandbox.start(self.box, self.folder, argv, self.watchdog) as process:
            process.wait(START_SECONDS, lambda: bool(process.stdout))
            if not process.stdout:  # report a broken sandbox as such, not as a failed command
                self.sandbox.check()
            del process.stdout[:1]
            for number, service in enumerate(self.box.services, 1):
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
