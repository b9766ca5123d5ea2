"""One small loop that keeps the service's processes up, and stops them in order."""

import logging
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from redis import RedisError

from tenet.service import periodic
from tenet.service.logs import LogFormatter
from tenet.service.queues import Queues

from .children import STOP_SIGNALS, Pool, stop
from .upkeep import Waker

TICK_SECONDS = 0.1
DRAIN_SECONDS = 8  # Docker kills after ten


def supervise(
    pools: Sequence[Pool], redis: Pool | None = None, queues: Queues | None = None
) -> None:
    """Runs until a signal asks it to stop. Redis is the first to start and the last to go.

    With `queues`, it also starts the periodic jobs.
    """
    stopping: list[int] = []
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda received, _: stopping.append(received))
    all_pools = [redis, *pools] if redis else pools
    steps: list[Callable[[], None]] = [*(pool.maintain for pool in all_pools), Waker(pools)]
    steps += [partial(periodic.enqueue_due, queues)] if queues else []
    try:
        while not stopping:
            for step in steps:
                with suppress(RedisError):  # Redis is starting or restarting
                    step()
            time.sleep(TICK_SECONDS)
    finally:
        stop((process for pool in pools for process in pool.processes), DRAIN_SECONDS)
        stop(redis.processes if redis else (), 1)


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(as_json=not sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("tenet").setLevel(level)
    logging.captureWarnings(True)
