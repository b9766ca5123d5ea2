"""What the checks of `tenet doctor --live` share: waiting, and undoing what they made."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from ...errors import TenetError
from ...stop import Stop
from ...store.ledger import OverBudget

T = TypeVar("T")


class NotTried(Exception):
    """The check lacks something that it needs."""


def cause_of(error: Exception) -> str:
    """A live service may answer in a way that Tenet does not expect, which is a finding too."""
    expected = isinstance(error, TenetError | OverBudget)
    return str(error) if expected else f"Unexpected {type(error).__name__}: {error}"


@dataclass
class Trial:
    stop: Stop
    # By the name of what is removed. Added before it is made, as a failed request may have worked.
    removals: dict[str, Callable[[], object]] = field(default_factory=dict)
    lasting: list[str] = field(default_factory=list)  # what the services let nobody delete

    def wait_for(self, look: Callable[[], T], seconds: float) -> T:
        with self.stop.allowed():
            return poll(look, seconds)


def poll(look: Callable[[], T], seconds: float) -> T:
    """The first true result, or the last one when the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.2
    while not (found := look()) and time.monotonic() < deadline:
        time.sleep(pause := min(pause * 1.5, 5))
    return found
