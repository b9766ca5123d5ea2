"""The model's shell: one bash that keeps its state, and is paused between commands."""

import secrets
import shlex
import signal
from contextlib import ExitStack
from pathlib import Path

from .cpu import Need, reserve
from .process import Output, Process
from .session import Session

MAX_FILE = 16 * 1024 * 1024
FILE_SECONDS = 30
IS_FOLDER = 21


class Shell:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._stack = ExitStack()
        self._process: Process | None = None

    def close(self) -> None:
        """End every process. The files stay, and the next command gets a new bash."""
        self._process = None
        self._stack.close()

    restart = close

    def run(self, command: str, timeout: float) -> Output:
        """At a limit, the shell is restarted and the output's status is None."""
        name = self._hand_in(command.encode(errors="replace"))
        marker = f"\n{secrets.token_hex(8)} "
        with reserve(Need.LIGHT) as cores:
            process = self._process or self._start()
            process.keep_on(cores)
            process.signal(signal.SIGCONT)
            process.send(f'. {name} </dev/null >&9 2>&9; printf "{marker}%03d" $? >&9; set +eux\n')
            limit = process.wait(timeout, lambda: marker.encode() in process.stdout[-(1 << 17) :])
            # Stop its background jobs, which could disturb another run's timing eval.
            process.signal(signal.SIGSTOP)
        output = process.take(limit)
        text, ended, status = output.stdout.partition(marker)
        if ended and status[:3].isdecimal():
            return Output(int(status[:3]), text + status[3:])
        self.restart()
        return Output(output.status, f"{output.text}\n[{limit or 'the shell exited'}]", limit=limit)

    def read(self, path: str) -> bytes:
        name, source = secrets.token_hex(8), self._quoted(path)
        target = shlex.quote(f"{self._session.sandbox.io}/{name}")
        copy = f"head -c {MAX_FILE + 1} -- {source} > {target}"
        output = self.run(
            f"if [ -d {source} ]; then (exit {IS_FOLDER}); else {copy}; fi", FILE_SECONDS
        )
        if output.status == IS_FOLDER:
            raise IsADirectoryError(path)
        if output.status != 0:
            raise OSError(output.text.removeprefix("head: "))
        if len(content := self._session.left(name)) > MAX_FILE:
            raise OSError(f"{path} is over {MAX_FILE >> 20} MB. Use bash.")
        return content

    def write(self, path: str, content: bytes) -> None:
        target = self._quoted(path)
        command = f'mkdir -p -- "$(dirname -- {target})" && cat {self._hand_in(content)} > {target}'
        if (output := self.run(command, FILE_SECONDS)).status != 0:
            raise OSError(output.text)

    def _start(self) -> Process:
        self._process = self._stack.enter_context(self._session.started("exec bash --norc 9>&1"))
        return self._process

    def _quoted(self, path: str) -> str:
        """A relative path starts in the working folder, whatever the shell's current folder."""
        return shlex.quote(str(Path(self._session.sandbox.work, self._session.spec.workdir, path)))

    def _hand_in(self, content: bytes) -> str:
        name = secrets.token_hex(8)
        with (self._session.folder / "io" / name).open("xb") as file:
            file.write(content)
        return shlex.quote(f"{self._session.sandbox.io}/{name}")
