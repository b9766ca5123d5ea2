"""RQ workers. One stands by for events; the others are forked when their lane has work."""

import gc
import logging
import os
import signal
from contextlib import suppress
from functools import cache, partial
from importlib import import_module

from redis import RedisError
from rq import Queue, SimpleWorker, Worker
from rq.exceptions import StopRequested
from rq.executions import Execution
from rq.job import Job
from rq.timeouts import UnixSignalDeathPenalty
from rq.worker import BaseWorker
from sqlalchemy.orm import configure_mappers

from tenet.config.models import DEFAULT_MODEL
from tenet.model.prices import Pricing, Usage
from tenet.service import logs
from tenet.service.context import Service, current
from tenet.service.periodic import PERIODIC
from tenet.service.queues import EVENT, RUN, SEND, Lane, Queues
from tenet.stop import Interruption
from tenet.text import environment

from .children import Pool, die_with

log = logging.getLogger(__name__)


class HardLimit(UnixSignalDeathPenalty):
    def handle_death_penalty(self, signum: int, frame: object) -> None:
        """RQ's own error is an Exception, which a broad handler would swallow."""
        raise Interruption("The job passed its time limit.")


class Common(BaseWorker):
    max_connection_wait_time = 2  # between tries to reach Redis; RQ's pauses grow to a minute

    def perform_job(self, job: Job, queue: Queue, execution: Execution) -> bool:
        logs.begin_job(str(job.func_name).removeprefix("tenet.jobs."))
        return super().perform_job(job, queue, execution)

    def subscribe(self) -> None:
        """Tenet sends workers no commands, and RQ's listener can take a minute to end."""


class QuickWorker(Common, SimpleWorker):
    """Runs jobs in its own process, with its connections open and its statements compiled."""

    death_penalty_class = HardLimit


class RunWorker(Common, Worker):
    """RQ would wait for a run to end. This one has it pause, to be resumed after the restart."""

    def handle_warm_shutdown_request(self) -> None:
        if self.horse_pid:
            with suppress(ProcessLookupError):
                os.kill(self.horse_pid, signal.SIGTERM)

    def maintain_heartbeats(self, job: Job, execution: Execution) -> None:
        """The lease in SQL is what counts, so a run goes on while Redis is away."""
        with suppress(RedisError):
            super().maintain_heartbeats(job, execution)

    def main_work_horse(self, job: Job, queue: Queue) -> None:
        die_with(self.pid or 0)
        super().main_work_horse(job, queue)


def worker_pools(service: Service, *lanes: Lane, model: bool = False) -> list[Pool]:
    preload()
    slots = {Lane.RUNS: service.settings.concurrent_runs, Lane.OUTBOX: 4}
    return [
        Pool(
            f"{lane} worker",
            partial(_work, lane),
            partial(_short, service.queues, lane, slots.get(lane, 1), model and lane is Lane.RUNS),
        )
        for lane in lanes
    ]


def preload() -> None:
    """Done once here, it is shared by every fork, and no job waits for it."""
    for job in (EVENT, SEND, RUN, *(job for job, _ in PERIODIC)):
        import_module(job.path.rpartition(".")[0])
    import_module("github")
    configure_mappers()
    gc.freeze()


@cache
def preload_model() -> None:
    """Over a second of each run's wait. It is done for the first, so no idle worker holds it."""
    from tenet.model.stream import certificates

    with suppress(OSError):  # a run that needs them meets this too; the supervisor must go on
        certificates()
    Pricing(DEFAULT_MODEL, None).cost(Usage())  # loads the table of prices
    for name in environment().list_templates(filter_func=lambda name: name.startswith("prompts/")):
        environment().get_template(name)
    gc.freeze()


def _short(queues: Queues, lane: Lane, slots: int, for_model: bool, running: int) -> bool:
    if (short := running < slots and queues.length(lane) > 0) and for_model:
        preload_model()
    return short


def _work(lane: Lane) -> None:
    kind = RunWorker if lane is Lane.RUNS else QuickWorker
    try:
        worker = kind([lane.value], connection=current().queues.connect(), serializer="json")
        with suppress(StopRequested):  # RQ lets it out if it comes as the worker starts or ends
            worker.work(burst=lane is not Lane.EVENTS, logging_level="WARNING")
    except RedisError as error:
        log.warning("the %s worker lost Redis: %s", lane, error)
