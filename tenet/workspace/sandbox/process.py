"""Starting a sandbox's process, collecting its output, and stopping it at a limit."""

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from ...parallel import raise_if_abandoned
from ...text import one_line
from .limits import Watchdog

MAX_OUTPUT = 32 * 1024 * 1024


@dataclass(frozen=True)
class Output:
    status: int | None  # None where Tenet stopped it at a limit
    stdout: str
    stderr: str = ""
    limit: str = ""
    seconds: float = 0

    @property
    def text(self) -> str:
        return "\n".join(part.rstrip() for part in (self.stdout, self.stderr) if part.strip())

    @property
    def failure(self) -> str:
        """What went wrong, to follow the command's name. Empty on success."""
        if self.status == 0:
            return ""
        lines = (self.stderr.strip() or self.stdout.strip())[-8000:].split("\n")
        if lines[-1].startswith("Node.js v"):  # the end of every crash; its cause is further up
            lines = [line for line in lines if re.match(r"\w*Error\b", line)] or lines
        last = lines[-1]
        return self.limit or f"exited with {self.status}" + (f": {one_line(last)}" if last else "")


class Process:
    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        watchdog: Watchdog,
        fds: Sequence[int] = (),
    ) -> None:
        self._watchdog = watchdog
        # Pipes, not files: code under test could rewind a file and erase the eval's own line.
        pipe = subprocess.PIPE
        self._popen = subprocess.Popen(
            argv,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=cwd,
            env=env,
            pass_fds=fds,
            bufsize=0,
            start_new_session=True,
        )
        self.stdout, self.stderr = bytearray(), bytearray()
        self._exit = os.pidfd_open(self._popen.pid)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._exit, selectors.EVENT_READ)
        for stream, buffer in (self._popen.stdout, self.stdout), (self._popen.stderr, self.stderr):
            assert stream
            self._selector.register(stream, selectors.EVENT_READ, buffer)

    @property
    def status(self) -> int | None:
        return self._popen.poll()

    def send(self, text: str, last: bool = False) -> None:
        assert self._popen.stdin
        with suppress(BrokenPipeError):
            self._popen.stdin.write(text.encode())
        if last:
            self._popen.stdin.close()

    def wait(self, timeout: float, until: Callable[[], bool] = lambda: False) -> str:
        """Collect output until the exit or `until`. Returns the limit that was passed, if any."""
        deadline = time.monotonic() + timeout
        while not until():
            raise_if_abandoned()
            if len(self.stdout) + len(self.stderr) > MAX_OUTPUT:
                return f"printed more than {MAX_OUTPUT >> 20} MB"
            if (left := deadline - time.monotonic()) <= 0:
                return f"timed out after {timeout:.0f} s"
            rest = self._watchdog.due - time.monotonic()
            if rest <= 0 and (passed := self._watchdog.check(self.members())):
                return passed
            ready = [key for key, _ in self._selector.select(min(left, rest))]
            if [key.fd for key in ready] == [self._exit]:
                self._popen.wait()
                break
            for key in ready:
                if key.fd != self._exit:
                    self._read(key)
        return self._watchdog.check([])

    def take(self, limit: str = "", seconds: float = 0) -> Output:
        """The output since it was last taken."""
        stdout, stderr = (part.decode(errors="replace") for part in (self.stdout, self.stderr))
        self.stdout.clear()
        self.stderr.clear()
        return Output(None if limit else self.status, stdout, stderr, limit, seconds)

    def members(self) -> list[psutil.Process]:
        if self.status is not None:
            return []
        return psutil.Process(self._popen.pid).children(recursive=True)

    def signal(self, number: signal.Signals) -> None:
        for member in self.members():
            with suppress(psutil.Error):
                member.send_signal(number)

    def keep_on(self, cores: set[int]) -> None:
        for member in self.members():
            with suppress(psutil.Error, OSError):
                for thread in member.threads():
                    os.sched_setaffinity(thread.id, cores)

    def close(self) -> None:
        # Killing the sandbox's first process kills the rest, and bwrap exits only after that.
        self.signal(signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(1)
        with suppress(ProcessLookupError):
            os.killpg(self._popen.pid, signal.SIGKILL)
        with self._popen:
            self._selector.close()
            os.close(self._exit)
        self._watchdog.close()

    def _read(self, key: selectors.SelectorKey) -> None:
        if chunk := os.read(key.fd, 1 << 16):
            key.data.extend(chunk)
        else:
            self._selector.unregister(key.fileobj)
