"""RQ workers. One stands by for events; the others run while their lane has work."""

import logging
import os
import signal
from contextlib import suppress
from functools import partial

from redis import RedisError
from rq import Queue, SimpleWorker, Worker
from rq.exceptions import StopRequested
from rq.executions import Execution
from rq.job import Job
from rq.timeouts import UnixSignalDeathPenalty
from rq.utils import import_attribute
from rq.worker import BaseWorker

from tenet.service import logs
from tenet.service.context import Service, current
from tenet.service.queues import RUN, Lane, Queues
from tenet.stop import Interruption
from tenet.workspace.git.repository import close_objects

from .children import Pool, die_with

IDLE_SECONDS = 10  # jobs come in bursts, and a new worker has to import and compile anew

log = logging.getLogger(__name__)


class HardLimit(UnixSignalDeathPenalty):
    def handle_death_penalty(self, signum: int, frame: object) -> None:
        """Raise an Interruption, since `except Exception` would swallow RQ's own error."""
        raise Interruption("The job passed its time limit.")


class TenetWorker(BaseWorker):
    max_connection_wait_time = 2  # between tries to reach Redis; RQ's pauses grow to a minute

    def perform_job(self, job: Job, queue: Queue, execution: Execution) -> bool:
        logs.begin_job(str(job.func_name).removeprefix("tenet.jobs."))
        try:
            return super().perform_job(job, queue, execution)
        finally:
            close_objects()

    def subscribe(self) -> None:
        """Skip RQ's command listener: Tenet sends no commands, and it takes a minute to end."""


class QuickWorker(TenetWorker, SimpleWorker):
    """Runs short jobs without forking for each."""

    death_penalty_class = HardLimit


class RunWorker(TenetWorker, Worker):
    """On shutdown, pauses its run so that it can be resumed. RQ's worker would wait for the end."""

    def handle_warm_shutdown_request(self) -> None:
        if self.horse_pid:
            with suppress(ProcessLookupError):
                os.kill(self.horse_pid, signal.SIGTERM)

    def maintain_heartbeats(self, job: Job, execution: Execution) -> None:
        """Ignore a Redis outage: the lease in SQL decides who holds the run."""
        with suppress(RedisError):
            super().maintain_heartbeats(job, execution)

    def main_work_horse(self, job: Job, queue: Queue) -> None:
        die_with(self.pid or 0)
        super().main_work_horse(job, queue)


def worker_pools(service: Service, *lanes: Lane) -> list[Pool]:
    runs = service.settings.concurrent_runs
    slots = {Lane.RUNS: runs, Lane.BATCHED_RUNS: runs, Lane.OUTBOX: 4, Lane.QUESTIONS: 2}
    return [
        Pool(
            f"{lane} worker",
            partial(_work, lane),
            partial(_needs_worker, service.queues, lane, slots.get(lane, 1)),
        )
        for lane in lanes
    ]


def _needs_worker(queues: Queues, lane: Lane, slots: int, running: int) -> bool:
    return running < slots and queues.length(lane) > 0


def _work(lane: Lane) -> None:
    kind = RunWorker if lane in (Lane.RUNS, Lane.BATCHED_RUNS, Lane.QUESTIONS) else QuickWorker
    if kind is RunWorker:
        import_attribute(RUN.path)  # once, and not in each job's process
    try:
        worker = kind([lane.value], connection=current().queues.connect(), serializer="json")
        with suppress(StopRequested):  # escapes from RQ if it comes during start or shutdown
            idle = None if lane is Lane.EVENTS else IDLE_SECONDS
            worker.work(max_idle_time=idle, logging_level="WARNING")
    except RedisError as error:
        log.warning("the %s worker lost Redis: %s", lane, error)
