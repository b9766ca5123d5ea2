"""Stopping a run at once, but only at places where that loses nothing."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

DEADLINE = "The night's deadline"  # the pages know by these words that a run was out of time


class Interruption(BaseException):
    """Not an Exception, so that no library's broad handler swallows it."""


class Cancelled(Interruption):
    """A person stopped the run. What was won is still confirmed and delivered."""


class Paused(Interruption):
    """The run gives up its worker, and later goes on after its last finished round."""


class Overdue(Interruption):
    """The run's deadline has come. What was won is still confirmed and delivered."""

    def __str__(self) -> str:
        return f"{DEADLINE} has come."


class NoTimeForRound(Overdue):
    def __str__(self) -> str:
        return f"{DEADLINE} is too near for another round."


class Stop:
    """Raises a requested interruption in the main thread, inside `allowed` blocks only."""

    def __init__(self) -> None:
        self._pending: Interruption | None = None
        self._allowed = False

    @contextmanager
    def listening(self, *on: signal.Signals, raising: Interruption | None = None) -> Iterator[None]:
        previous = {signal.SIGUSR1: signal.signal(signal.SIGUSR1, lambda *_: self._deliver())}
        for number in on:
            previous[number] = signal.signal(
                number, lambda *_: self.request(raising or Cancelled())
            )
        try:
            yield
        finally:
            for number, handler in reversed(previous.items()):
                signal.signal(number, handler)

    def request(self, interruption: Interruption) -> None:
        """Safe from any thread and from a signal handler, while `listening`."""
        self._pending = interruption
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._allowed = True
        try:
            self._deliver()
            yield
        finally:
            self._allowed = False

    def _deliver(self) -> None:
        if self._allowed and self._pending:
            # Clean-up on the way out must not be interrupted in its turn.
            interruption, self._pending, self._allowed = self._pending, None, False
            raise interruption


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold an interruption back until the end of this part of an `allowed` block."""
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGUSR1})


@contextmanager
def until_deadline(stop: Stop, deadline: float | None) -> Iterator[None]:
    if deadline is None:
        yield
        return
    timer = threading.Timer(deadline - time.time(), lambda: stop.request(Overdue()))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        if time.time() >= deadline:
            # Use up a late request here, so that it does not interrupt the confirmation.
            with suppress(Overdue), stop.allowed():
                pass
