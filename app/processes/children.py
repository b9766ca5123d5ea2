"""Child processes that are restarted when they end, and that never outlive their parent."""

import ctypes
import gc
import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess

PR_SET_PDEATHSIG = 1
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
LONGEST_PAUSE = 30
log = logging.getLogger(__name__)


def die_with(parent: int) -> None:
    """Have the kernel kill this process when its parent dies. This lasts across exec."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def fork(name: str, target: Callable[[], object]) -> BaseProcess:
    """Run `target` in a child. The caller must have no threads or open SQL connections."""
    parent = os.getpid()

    def main() -> None:
        gc.freeze()  # or the first full collection would scan, and so copy, the parent's memory
        os.setsid()  # Ctrl-C reaches the parent alone, which stops its children in order
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        die_with(parent)
        try:
            target()
        except Exception:
            log.exception("%s crashed", name)
            os._exit(1)

    process = multiprocessing.get_context("fork").Process(target=main, name=name)
    # Until the child has reset its handlers, a signal to it would run the parent's handler.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    return process


def stop(processes: Iterable[BaseProcess], seconds: float) -> None:
    asked, deadline = list(processes), time.monotonic() + seconds
    for process in asked:
        process.terminate()
    for process in asked:
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()


@dataclass
class Pool:
    """Processes of one kind.

    `needs_more` gets the number running, and says whether to start one.
    """

    name: str
    target: Callable[[], object]
    needs_more: Callable[[int], bool] = lambda running: not running
    processes: list[BaseProcess] = field(default_factory=list)
    _pause: float = 0
    _failed_at: float = -LONGEST_PAUSE * 2

    def maintain(self) -> None:
        """Reap ended processes and start one if needed, backing off after crashes."""
        for process in [process for process in self.processes if not process.is_alive()]:
            self.processes.remove(process)
            if process.exitcode:
                self._note_failure(process.exitcode)
            process.close()
        if time.monotonic() >= self._failed_at + self._pause and self.needs_more(
            len(self.processes)
        ):
            self.processes.append(fork(self.name, self.target))

    def _note_failure(self, status: int) -> None:
        again = time.monotonic() - self._failed_at < self._pause + 10
        self._pause = min(self._pause * 2 + 0.25, LONGEST_PAUSE) if again else 0
        self._failed_at = time.monotonic()
        log.warning("%s ended with status %s, and will be replaced", self.name, status)
