"""Running a command once."""

from __future__ import annotations

import fcntl
import os
import pty
import signal
import subprocess
import termios
import threading
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from .job import CommandResult

MOST_OUTPUT, ANSWERS = 200_000, 50


def launch(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float, terminal: bool = False
) -> CommandResult:
    """With `terminal`, the command gets a terminal that answers every question with Enter."""
    reader, writer = pty.openpty() if terminal else os.pipe()
    if terminal:
        _prepare_terminal(reader, writer)
    errors, error_writer = os.pipe()
    stdout, stderr = _StreamReader(reader), _StreamReader(errors)
    stdin = writer if terminal else subprocess.DEVNULL
    began = time.perf_counter()
    try:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**env, "PWD": str(cwd)},
            stdin=stdin,
            stdout=writer,
            stderr=error_writer,
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if terminal else None,
        )
    except (OSError, ValueError) as error:
        os.write(error_writer, f"{error}".encode(errors="replace")[:1000])
        status: int | None = 127
    else:
        status = _wait(process, timeout)
    ms = (time.perf_counter() - began) * 1000
    os.close(writer)
    os.close(error_writer)
    return CommandResult(status, stdout.text(), stderr.text(), {}, ms)


def _prepare_terminal(reader: int, writer: int) -> None:
    """Set the terminal to 80 by 24, with raw output and no echo, and type the answers ahead."""
    modes = termios.tcgetattr(writer)
    modes[1] &= ~termios.OPOST
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(writer, termios.TCSANOW, modes)
    fcntl.ioctl(writer, termios.TIOCSWINSZ, bytes([24, 0, 80, 0, 0, 0, 0, 0]))
    os.write(reader, b"\n" * ANSWERS)


def _wait(process: subprocess.Popen[bytes], timeout: float) -> int | None:
    """Wait for the process; None after a timeout.

    It uses a timer because `wait(timeout)` polls, which would distort the measured time.
    """

    def end() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer, deadline = threading.Timer(timeout, end), time.monotonic() + timeout
    timer.start()
    status = process.wait()
    timer.cancel()
    end()
    return status if time.monotonic() < deadline else None


class _StreamReader(threading.Thread):
    """Reads a stream to its end. Output over the limit is replaced by its checksum."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(daemon=True)
        self.descriptor, self.data, self.rest = descriptor, b"", 0
        self.start()

    def run(self) -> None:
        with suppress(OSError):  # a closed terminal raises EIO instead of giving EOF
            while chunk := os.read(self.descriptor, 1 << 16):
                room = MOST_OUTPUT - len(self.data)
                self.data, self.rest = self.data + chunk[:room], zlib.crc32(chunk[room:], self.rest)
        os.close(self.descriptor)

    def text(self) -> str:
        self.join(1)  # a detached child may keep the pipe open
        more = f"\n[more, with checksum {self.rest}]" if self.rest else ""
        return self.data.decode(errors="backslashreplace") + more
