"""A night's state. It is stored as JSON, so any worker can go on with it."""

import time
from enum import StrEnum

from pydantic import BaseModel, Field

from ..records import Cap, Record, Request
from .config import NightTable
from .planning.planner import CandidateAgent, RoundAllocation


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
    faulty: list[str] = []  # those of them that a person must fix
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
