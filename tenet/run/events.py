"""What a run reports. The terminal and GitHub each listen; the run knows of neither."""

from collections.abc import Callable
from dataclasses import dataclass

from ..records import Check, Round


@dataclass(frozen=True)
class Progress:
    """What is going on now; the next one replaces it."""

    text: str


@dataclass(frozen=True)
class Note:
    """Advice or a warning, which also stands in the result."""

    text: str


@dataclass(frozen=True)
class BaselineMeasured:
    score: float
    sigma: float | None  # None for a deterministic eval


@dataclass(frozen=True)
class RoundFinished:
    round: Round


@dataclass(frozen=True)
class ChecksRead:
    """How a build's checks stand on its best commit."""

    checks: tuple[Check, ...]


Event = Progress | Note | BaselineMeasured | RoundFinished | ChecksRead
Listener = Callable[[Event], None]
