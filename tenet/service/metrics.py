"""Prometheus metrics, read from SQL and Redis at each scrape. None names a repository."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from redis import RedisError
from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from ..records import StopReason
from ..store import ledger
from ..store.queue import tickets
from ..store.queued_work import QueuedWork
from ..store.tables import (
    DeliveryRow,
    MaintenanceTaskRow,
    NightRow,
    OutboxRow,
    RunRow,
    TallyRow,
    TicketRow,
)
from .context import Service
from .queues import Lane

WORK_TABLES: dict[str, type[QueuedWork]] = {
    "deliveries": DeliveryRow,
    "runs": TicketRow,
    "nights": NightRow,
    "errands": MaintenanceTaskRow,  # the documented label
    "writes": OutboxRow,
}
RECENT = 50


@dataclass(frozen=True, eq=False)
class MetricsCollector(Collector):
    service: Service

    def collect(self) -> Iterator[Metric]:
        up = {"database": 0, "redis": 0}
        with suppress(DBAPIError), self.service.store.read() as session:
            yield from [*_unfinished_work(session), *_runs(session), *_money(session)]
            up["database"] = 1
        with suppress(RedisError):
            lengths = {lane.value: self.service.queues.length(lane) for lane in Lane}
            yield _gauge_by("queue", lengths, "queued_jobs", "Jobs that no worker has taken yet")
            up["redis"] = 1
        yield _gauge_by("part", up, "up", "Whether it answers")


def _unfinished_work(session: Session) -> Iterator[Metric]:
    owed, retried, late, now = {}, {}, {}, time.time()
    for kind, row in WORK_TABLES.items():
        columns = func.count(), func.count().filter(row.problem != ""), func.min(row.due_at)
        found = session.execute(select(*columns).where(row.is_open())).one()
        owed[kind], retried[kind], late[kind] = found[0], found[1], max(0, now - (found[2] or now))
    yield _gauge_by("kind", owed, "owed", "Accepted work that is not done")
    yield _gauge_by("kind", retried, "retrying", "Owed work that an outage or an error held up")
    yield _gauge_by("kind", late, "overdue_seconds", "How long the oldest owed work has been due")


def _runs(session: Session) -> Iterator[Metric]:
    going = tickets.running(session).total()
    yield GaugeMetricFamily("tenet_runs_active", "Runs on a living worker", going)
    asked = session.scalar(select(func.max(RunRow.id))) or 0
    yield CounterMetricFamily("tenet_runs", "Runs asked for", asked)
    results = session.scalars(select(RunRow.result).order_by(RunRow.id.desc()).limit(RECENT))
    ends = Counter(result["stop_reason"] for result in results if result)
    reasons = {reason.value: ends[reason.value] for reason in StopReason}
    yield _gauge_by("stop_reason", reasons, "recent_runs", f"How the newest {RECENT} runs ended")
    for name, column, about in (
        ("rounds", TallyRow.rounds, "Rounds of finished runs"),
        ("rounds_kept", TallyRow.kept, "Those of them that were kept"),
        ("pulls_merged", TallyRow.merged, "Pull requests that were merged"),
    ):
        total = session.scalar(select(func.sum(column))) or 0
        yield CounterMetricFamily(f"tenet_{name}", about, total)


def _money(session: Session) -> Iterator[Metric]:
    spent = ledger.spent_this_month(session)
    yield GaugeMetricFamily("tenet_month_spent_usd", "Spent and reserved this month", spent)


def _gauge_by(label: str, values: Mapping[str, float], name: str, about: str) -> Metric:
    gauge = GaugeMetricFamily(f"tenet_{name}", about, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
