"""When queued work is due, when a failure is tried again, and when it is given up."""

import time
from typing import Any

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Mapped, mapped_column

MAX_ATTEMPTS = 5
MAX_WAITS = 150  # about a day
LONGEST_PAUSE = 600


class QueuedWork:
    """The columns of every table that holds work. `due_at` is None once the work is closed."""

    __tablename__: Any

    due_at: Mapped[float | None] = mapped_column(default=time.time, index=True)
    attempts: Mapped[int] = mapped_column(default=0)  # begun, and not known to have ended
    waits: Mapped[int] = mapped_column(default=0)  # for an outage to end
    problem: Mapped[str] = mapped_column(default="")  # why it is waiting, or was given up

    @classmethod
    def is_open(cls) -> ColumnElement[bool]:
        """A query's condition. With IS NOT NULL or ORDER BY id, SQLite reads closed rows too."""
        return cls.due_at >= 0

    @property
    def version(self) -> object:
        """Changes when the work is edited or asked for again."""
        return None

    def is_due(self) -> bool:
        return self.due_at is not None and self.due_at <= time.time()

    def begin_attempt(self, at_least: float = 0) -> bool:
        """Whether it is still worth trying. Counted first, as an attempt may kill its worker."""
        self.attempts += 1
        self.due_at = time.time() + max(at_least, 2**self.attempts)
        return self.attempts <= MAX_ATTEMPTS and self.waits <= MAX_WAITS

    def postpone(self, problem: str, at_least: float = 0) -> None:
        """Try again after an outage, with a growing pause. This does not count as an attempt."""
        self.attempts, self.waits, self.problem = 0, self.waits + 1, problem
        self.due_at = time.time() + max(at_least, min(2 ** (self.waits - 1), LONGEST_PAUSE))

    def reopen(self) -> None:
        """Make it due now, and forget its failures."""
        self.attempts, self.waits, self.problem, self.due_at = 0, 0, "", time.time()

    def close(self, problem: str = "") -> None:
        self.due_at, self.problem = None, problem
