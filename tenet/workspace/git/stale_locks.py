"""The lock files that a killed git leaves, which would make every later command fail."""

import time
from contextlib import suppress
from pathlib import Path

LONGEST_HOLD = 3  # seconds; only a fetch holds one for longer
PATTERNS = ("*.lock", "packed-refs.new", "refs/**/*.lock", "objects/*.lock", "objects/info/*.lock")


def clear_stale_locks(repository: Path) -> None:
    """Call it while no fetch can run."""
    for pattern in PATTERNS:
        with suppress(FileNotFoundError):  # a folder was removed during the search
            for lock in list(repository.glob(pattern)):
                _clear(lock)


def _clear(lock: Path) -> None:
    with suppress(FileNotFoundError):
        made = lock.stat().st_mtime
        deadline = time.monotonic() + min(LONGEST_HOLD, made + LONGEST_HOLD - time.time())
        while lock.stat().st_mtime == made:
            if time.monotonic() >= deadline:
                lock.unlink()
            time.sleep(0.02)
