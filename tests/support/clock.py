"""A simulated clock for this process: sleeping moves it on, and takes no time."""

import time
from contextlib import contextmanager
from unittest.mock import patch

from tenet.workspace.sandbox.cpu import waits


@contextmanager
def simulated_clock():
    slept, wall, monotonic = [0.0], time.time, time.monotonic

    def sleep(seconds):
        slept[0] += seconds

    clocks = {"time": lambda: wall() + slept[0], "monotonic": lambda: monotonic() + slept[0]}
    with patch.multiple(time, sleep=sleep, **clocks), patch.object(waits, "seconds", 0.0):
        yield
