"""Running independent measurements in threads. They mostly wait for their sandboxes."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from .stop import Cancelled

POLL_SECONDS = 0.1

T = TypeVar("T")


class _Worker(threading.local):
    abandoned: threading.Event | None = None


_worker = _Worker()


def in_worker() -> bool:
    return _worker.abandoned is not None


def raise_if_abandoned() -> None:
    """Call it while waiting. A signal interrupts only the main thread, and this ends the others."""
    if _worker.abandoned and _worker.abandoned.is_set():
        raise Cancelled


def side_by_side(
    tasks: Sequence[Callable[[], T]], each: Callable[[T], None] = lambda _: None
) -> list[T]:
    """The results in order, each also passed to `each` in the caller's thread.

    After an error or an interruption, the other tasks are ended before it is raised.
    """
    abandoned, results = threading.Event(), list[T]()

    def run(task: Callable[[], T]) -> T:
        _worker.abandoned = abandoned
        return task()

    with ThreadPoolExecutor() as pool:
        try:
            for future in [pool.submit(run, task) for task in tasks]:
                while not wait([future], POLL_SECONDS).done:
                    raise_if_abandoned()
                results.append(future.result())
                each(results[-1])
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)
    return results
