"""A night's run gives way to other work, and to the night's deadline."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..records import Shift
from ..stop import Interruption, Stop


class Overdue(Interruption):
    """What was won is still confirmed and delivered."""

    def __str__(self) -> str:
        return "The night's deadline has come."


@contextmanager
def until_deadline(stop: Stop, shift: Shift | None) -> Iterator[None]:
    if shift is None:
        yield
        return
    timer = threading.Timer(shift.deadline - time.time(), lambda: stop.request(Overdue()))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        if time.time() >= shift.deadline:
            with suppress(Overdue), stop.allowed():  # one that came late must not hit the delivery
                pass


def lower_priority() -> None:
    """Lower this process's priority for good, and that of all that it starts."""
    os.nice(max(0, 10 - os.nice(0)))
