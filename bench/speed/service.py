"""A real `tenet serve` against the stand-in for GitHub."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from pathlib import Path

from tests.service.harness import Served, until
from tests.standins.github import FakeGitHub

OWED = ("deliveries", "tickets", "outbox", "maintenance_tasks", "nights")


@contextmanager
def serving(home: Path, **env: str) -> Iterator[Served]:
    with FakeGitHub() as github, ExitStack() as stack:
        # A folder of its own for the machine's lock, which other installations would share.
        served = stack.enter_context(Served(github, home, TMPDIR=str(home), **env))
        yield served
        with redirect_stdout(io.StringIO()):  # its log is shown only after a failure
            stack.close()


def settle(served: Served) -> None:
    owed = " UNION ".join(f"SELECT 1 FROM {table} WHERE due_at IS NOT NULL" for table in OWED)
    with closing(sqlite3.connect(served.home / "tenet.db")) as database:
        until(lambda: not database.execute(owed).fetchall())
