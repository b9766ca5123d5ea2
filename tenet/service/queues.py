"""The RQ queues and their jobs. A job holds only a row's id, so no work is lost with Redis."""

import logging
import os
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, partial
from pathlib import Path

from redis import Redis, RedisError
from rq import Queue

from ..errors import ConfigError

SOCKET = "redis.sock"

log = logging.getLogger(__name__)


class Lane(StrEnum):
    """A queue with workers of its own, so that nothing quick waits behind something slow."""

    EVENTS = "events"
    OUTBOX = "outbox"
    RUNS = "runs"
    BATCHED_RUNS = "batched-runs"
    QUESTIONS = "questions"
    CHORES = "chores"
    TRIALS = "trials"


@dataclass(frozen=True)
class Job:
    path: str
    lane: Lane
    timeout: int  # seconds; -1 for none

    def label(self, *ids: int) -> str:
        return "-".join([self.path.removeprefix("tenet.jobs.").replace(".", "_"), *map(str, ids)])


EVENT = Job("tenet.jobs.event.handle", Lane.EVENTS, 120)
SEND = Job("tenet.jobs.outbox.send", Lane.OUTBOX, 900)
RUN = Job("tenet.jobs.run.run", Lane.RUNS, -1)  # the run's own limits bound it
BATCHED_RUN = Job("tenet.jobs.run.run_batched", Lane.BATCHED_RUNS, -1)
QUESTION = Job("tenet.jobs.run.answer", Lane.QUESTIONS, -1)
MAINTENANCE = Job("tenet.jobs.maintenance.run", Lane.CHORES, 3600)
TRIAL = Job("tenet.jobs.maintenance.run", Lane.TRIALS, -1)  # setup and evals have their own limits
NIGHT = Job("tenet.jobs.night.advance", Lane.CHORES, 3600)  # it may have to clone
# Not in the chores lane, where it could wait behind a slow clone.
MISSED = Job("tenet.jobs.upkeep.fetch_missed_deliveries", Lane.OUTBOX, 900)
CLEAR_BATCHES = Job("tenet.jobs.night.clear_away_batches", Lane.OUTBOX, 900)
LABELS = Job("tenet.jobs.upkeep.reconcile_labels", Lane.CHORES, 1800)
SURVEY = Job("tenet.jobs.night.survey", Lane.CHORES, 600)

# Each periodic job, with its interval in seconds.
PERIODIC: tuple[tuple[Job, int], ...] = (
    (Job("tenet.jobs.reconcile.requeue", Lane.EVENTS, 60), 2),
    (MISSED, 60),
    (CLEAR_BATCHES, 60),
    (LABELS, 1800),
    (Job("tenet.jobs.upkeep.prune", Lane.CHORES, 1800), 86_400),
    (Job("tenet.jobs.reconcile.forget_old_deliveries", Lane.CHORES, 600), 3600),
    (Job("tenet.jobs.reconcile.tend_pulls", Lane.CHORES, 600), 3600),
    (SURVEY, 600),
)


@cache
def socket_url(folder: Path) -> str:
    """A socket's path may have 107 bytes. One through a descriptor is short, whatever the home."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return f"unix:///proc/self/fd/{os.open(folder, os.O_PATH)}/{SOCKET}"


class Queues:
    def __init__(self, url: str) -> None:
        self._url = url
        self.redis = self.connect(socket_timeout=2, socket_connect_timeout=2)
        self._queues = {lane: Queue(lane, self.redis, serializer="json") for lane in Lane}

    def connect(self, **options: float) -> Redis:
        try:
            return Redis.from_url(self._url, **options)
        except ValueError as error:
            raise ConfigError(f"REDIS_URL: {error}") from None

    def answers(self) -> bool:
        try:
            return bool(self.redis.ping())
        except RedisError:
            return False

    def enqueue(self, job: Job, *ids: int) -> None:
        self._put(job, [ids])

    def enqueue_missing(self, job: Job, ids: Iterable[int]) -> None:
        if wanted := list(ids):
            waiting = self.waiting(job.lane)
            self._put(job, [(id,) for id in wanted if job.label(id) not in waiting])

    def _put(self, job: Job, arguments: list[tuple[int, ...]]) -> None:
        """Only logs a Redis error: the work is still due in SQL, so it is enqueued later."""
        prepare = partial(
            Queue.prepare_data, job.path, timeout=job.timeout, result_ttl=0, failure_ttl=7 * 86_400
        )
        jobs = [prepare(ids, job_id=f"{job.label(*ids)}-{uuid.uuid4().hex}") for ids in arguments]
        try:
            if jobs:
                self._queues[job.lane].enqueue_many(jobs)
        except RedisError as error:
            log.warning("%s waits for Redis: %s", job.label(), error)

    def waiting(self, lane: Lane) -> set[str]:
        """The labels of the jobs that no worker has taken yet."""
        try:
            return {job_id.rpartition("-")[0] for job_id in self._queues[lane].get_job_ids()}
        except RedisError:
            return set()

    def length(self, lane: Lane) -> int:
        return self._queues[lane].count


def enqueue_periodic(queues: Queues) -> None:
    """Every worker machine calls this. The first to set a task's key enqueues it."""
    for job, seconds in PERIODIC:
        ours = queues.redis.set(_timer_key(job), 1, nx=True, ex=seconds)
        if ours and job.label() not in queues.waiting(job.lane):
            queues.enqueue(job)


def catch_up_now(queues: Queues) -> None:
    """Make the jobs that look for missed GitHub events due at once. Called at start-up."""
    with suppress(RedisError):
        queues.redis.delete(*map(_timer_key, (MISSED, LABELS)))


def retry_in(queues: Queues, job: Job, seconds: float) -> None:
    with suppress(RedisError):
        queues.redis.set(_timer_key(job), 1, ex=round(seconds))


def _timer_key(job: Job) -> str:
    return f"tenet:periodic:{job.label()}"
