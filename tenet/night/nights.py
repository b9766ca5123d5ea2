"""A night's state, stored as JSON so that any worker can continue it, and the queue of nights."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from ..model.prices import BATCH_SHARE
from ..records import Cap, Record, Request
from ..store.leases import is_held
from ..store.tables import NightRow
from .config import NightTable
from .planner import CandidateAgent, RoundAllocation

LEASE = "a night"  # no agent can have this name


class NightKind(StrEnum):
    NIGHTLY = "nightly"
    SWARM = "swarm"  # only plans and runs


class NightRequest(Record):
    """What a person or a schedule asked for."""

    kind: NightKind = NightKind.NIGHTLY
    rounds: int | None = None
    budget_usd: float | None = None
    sender: str = ""
    scheduled: bool = False
    dry: bool = False


class StepResult(Record):
    ok: bool
    text: str


class PlannedRun(BaseModel):
    """An agent's run in this night. A skipped agent has none."""

    candidate: CandidateAgent
    sign: int
    budget_usd: float  # for its run
    rounds: int = 0  # as planned before it started
    expected_usd: float = 0
    reason: str = ""
    run_id: int | None = None
    granted: int = 0  # the rounds that it may have in all, as last planned
    claimed: int = 0  # rounds that it has begun
    closed: bool = False  # it gets no more rounds, and is publishing

    @property
    def name(self) -> str:
        return self.candidate.name

    def take(self, plan: RoundAllocation) -> None:
        self.rounds, self.expected_usd, self.reason = plan.rounds, plan.expected_usd, plan.reason


class BacklogBuild(BaseModel):
    """An issue of the backlog."""

    name: str
    order: tuple[int, str]  # its priority, then its age
    request: Request
    linear_id: str = ""
    run_id: int | None = None
    reason: str = ""  # why it waits
    reported: bool = False


class Night(BaseModel):
    order: NightRequest
    config: NightTable = Field(default_factory=NightTable)
    deadline: float | None = None  # set once the night is prepared
    rounds: int = 0  # for all planned runs together
    steps: dict[str, StepResult] = {}
    planned_runs: list[PlannedRun] = []
    builds: list[BacklogBuild] = []
    skipped: dict[str, str] = {}  # with the reason
    faulty: list[str] = []  # the skipped agents that a person must fix
    lacking_files: dict[str, str] = {}  # of those, a digest of each that names a missing file
    stopped: bool = False

    @property
    def budget_usd(self) -> float:
        return self.config.budget_usd if self.order.budget_usd is None else self.order.budget_usd

    @property
    def backlog_usd(self) -> float:
        return self.budget_usd * self.config.backlog_share if self.builds else 0

    @property
    def expected_usd(self) -> float:
        return min(
            self.budget_usd, sum(s.expected_usd for s in self.planned_runs) + self.backlog_usd
        )

    @property
    def batch(self) -> bool:
        """Whether its requests go through Message Batches. Somebody is waiting for a swarm."""
        return self.config.batch and self.order.kind is NightKind.NIGHTLY

    @property
    def price_share(self) -> float:
        return BATCH_SHARE if self.batch else 1

    @property
    def expected_saving_usd(self) -> float:
        return self.expected_usd / self.price_share - self.expected_usd

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.time() if self.deadline else self.config.deadline_minutes * 60

    @property
    def is_on(self) -> bool:
        return not self.stopped and time.time() < (self.deadline or 0)

    @property
    def run_ids(self) -> list[int]:
        parts: list[PlannedRun | BacklogBuild] = [*self.planned_runs, *self.builds]
        return [part.run_id for part in parts if part.run_id]

    def cap(self, id: int) -> Cap:
        name = "The swarm's budget" if self.order.kind is NightKind.SWARM else "The night's budget"
        return Cap(scope=f"night/{id}", name=name, usd=self.budget_usd)

    def agents_caps(self, id: int) -> tuple[Cap, ...]:
        usd = self.budget_usd - self.backlog_usd
        return self.cap(id), Cap(scope=f"night/{id}/agents", name="The agents' share", usd=usd)

    def backlog_caps(self, id: int) -> tuple[Cap, ...]:
        usd = self.backlog_usd
        return self.cap(id), Cap(scope=f"night/{id}/backlog", name="The backlog's share", usd=usd)


def add(session: Session, repository_id: int, order: NightRequest, queued: bool = True) -> int:
    row = NightRow(repository_id=repository_id, state=Night(order=order).model_dump(mode="json"))
    session.add(row)
    session.flush()
    if not queued:
        row.close()
    return row.id


def load(session: Session, night_id: int) -> Night:
    return Night.model_validate(session.get_one(NightRow, night_id).state)


def save(session: Session, night_id: int, night: Night) -> None:
    session.get_one(NightRow, night_id).state = night.model_dump(mode="json")


@contextmanager
def editing(session: Session, night_id: int) -> Iterator[Night]:
    """Read, change and save in one transaction, since the night's runs write to it too."""
    row = session.get_one(NightRow, night_id)
    yield (night := Night.model_validate(row.state))
    save(session, night_id, night)


def first_open(session: Session) -> dict[int, NightRow]:
    """The oldest unfinished night of each repository."""
    rows = session.scalars(select(NightRow).where(NightRow.is_open()))
    return {row.repository_id: row for row in sorted(rows, key=lambda row: -row.id)}


def due(session: Session, repository_id: int | None = None) -> list[int]:
    return [
        row.id
        for repository, row in first_open(session).items()
        if repository_id in (None, repository)
        and row.is_due()
        and not is_held(session, repository, LEASE)
    ]


def wake(session: Session, night_id: int) -> None:
    """Make it due now, as one of its runs has ended."""
    row = session.get_one(NightRow, night_id)
    if row.due_at is not None:
        row.due_at = time.time()
