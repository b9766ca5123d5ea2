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
from dataclasses import replace
from pathlib import Path

from .job import CommandResult

MOST_OUTPUT, ANSWERS = 200_000, 50


def launch(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    terminal: bool = False,
    most_output: int = MOST_OUTPUT,
) -> CommandResult:
    """With `terminal`, the command gets a terminal that answers every question with Enter."""
    reader, writer = pty.openpty() if terminal else os.pipe()
    if terminal:
        _prepare_terminal(reader, writer)
    errors, error_writer = os.pipe()
    stdout, stderr = _StreamReader(reader, most_output), _StreamReader(errors, most_output)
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
        ended = CommandResult(127, "", "", {})
    else:
        ended = _wait(process, timeout)
    ms = (time.perf_counter() - began) * 1000
    os.close(writer)
    os.close(error_writer)
    return replace(ended, stdout=stdout.text(), stderr=stderr.text(), ms=ms)


def _prepare_terminal(reader: int, writer: int) -> None:
    """Set the terminal to 80 by 24, with raw output and no echo, and type the answers ahead."""
    modes = termios.tcgetattr(writer)
    modes[1] &= ~termios.OPOST
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(writer, termios.TCSANOW, modes)
    fcntl.ioctl(writer, termios.TIOCSWINSZ, bytes([24, 0, 80, 0, 0, 0, 0, 0]))
    os.write(reader, b"\n" * ANSWERS)


def _wait(process: subprocess.Popen[bytes], timeout: float) -> CommandResult:
    """How the process ended and what it used, without its output.

    It uses a timer because `wait(timeout)` polls, which would distort the measured time.
    """

    def end() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer, deadline = threading.Timer(timeout, end), time.monotonic() + timeout
    timer.start()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # it stays in /proc until wait4
    queued_ms = _queued_ms(process.pid)
    _, ended, usage = os.wait4(process.pid, 0)
    status = os.WEXITSTATUS(ended) if os.WIFEXITED(ended) else -os.WTERMSIG(ended)
    process.returncode = status
    timer.cancel()
    end()
    result = CommandResult(status if time.monotonic() < deadline else None, "", "", {})
    peak_mb, cpu_ms = usage.ru_maxrss * 1024 / 1e6, (usage.ru_utime + usage.ru_stime) * 1000
    return replace(result, peak_mb=peak_mb, cpu_ms=cpu_ms, queued_ms=queued_ms)


def _queued_ms(pid: int) -> float:
    """It is 0 where the kernel keeps no such count."""
    try:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e6
    except (OSError, ValueError, IndexError):
        return 0


def file_text(path: str, limit: int) -> str:
    """A file's content, in the form that a command's output has. Empty for any other path."""
    try:
        is_file = Path(path).is_file()
        return _StreamReader(os.open(path, os.O_RDONLY), limit).text(None) if is_file else ""
    except OSError:
        return ""


class _StreamReader(threading.Thread):
    """Reads a stream to its end. Output over the limit is replaced by its checksum."""

    def __init__(self, descriptor: int, limit: int) -> None:
        super().__init__(daemon=True)
        self.descriptor, self.limit, self.data, self.rest = descriptor, limit, bytearray(), 0
        self.start()

    def run(self) -> None:
        with suppress(OSError):  # a closed terminal raises EIO instead of giving EOF
            while chunk := os.read(self.descriptor, 1 << 16):
                room = self.limit - len(self.data)
                self.data += chunk[:room]
                self.rest = zlib.crc32(chunk[room:], self.rest)
        os.close(self.descriptor)

    def text(self, patience: float | None = 1) -> str:
        self.join(patience)  # a detached child may keep the pipe open
        more = f"\n[more, with checksum {self.rest}]" if self.rest else ""
        return self.data.decode(errors="backslashreplace") + more
