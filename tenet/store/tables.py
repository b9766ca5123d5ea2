"""The tables. Times are seconds since the epoch; JSON columns hold pydantic models."""

import time
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, UniqueConstraint, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from .queued_work import QueuedWork

Json = dict[str, Any]
FAILED = text("problem != ''")  # a query must have these very words to use the partial index


class Base(DeclarativeBase):
    # SQLite alters a table by copying it, which needs every constraint to have a name.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {Json: JSON(none_as_null=True), float: Double}


class RepositoryRow(Base):
    __tablename__ = "repositories"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)  # outlives a rename; names its folder
    name: Mapped[str]  # OWNER/NAME, or a checkout's path
    github_id: Mapped[int | None] = mapped_column(BigInteger)
    installation_id: Mapped[int | None] = mapped_column(BigInteger)
    month_budget_usd: Mapped[float | None]  # as its files last said
    dormant: Mapped[str] = mapped_column(default="", server_default="")  # why no work is done here


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"


class RunRow(Base):
    __tablename__ = "runs"
    __table_args__ = (
        Index(None, "repository_id", "fate", "id"),
        Index(None, "repository_id", "agent", "id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"), index=True)
    agent: Mapped[str]
    status: Mapped[str] = mapped_column(default=RunStatus.QUEUED, index=True)
    request: Mapped[Json]
    plan: Mapped[Json | None]
    bundle: Mapped[bytes | None] = mapped_column(deferred=True)  # from the base to the start
    result: Mapped[Json | None]
    created_at: Mapped[float] = mapped_column(default=time.time)
    finished_at: Mapped[float | None]
    fate: Mapped[str | None]  # None until it is mined, and empty where it had nothing to offer


class RoundRow(Base):
    __tablename__ = "rounds"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    record: Mapped[Json]
    bundle: Mapped[bytes | None] = mapped_column(deferred=True)  # the commit, if it was kept
    diff: Mapped[str] = mapped_column(deferred=True)
    transcript: Mapped[list[Json]] = mapped_column(JSON, deferred=True)
    created_at: Mapped[float] = mapped_column(default=time.time)


class LeaseRow(Base):
    __tablename__ = "leases"

    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"), primary_key=True)
    agent: Mapped[str] = mapped_column(primary_key=True)
    epoch: Mapped[int]
    holder: Mapped[str]
    expires_at: Mapped[float]


class ChargeRow(Base):
    """One request to a model."""

    __tablename__ = "charges"

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    model: Mapped[str]
    usd: Mapped[float]  # the worst case, until there is a usage
    usage: Mapped[Json | None]
    created_at: Mapped[float] = mapped_column(default=time.time, index=True)
    saved_usd: Mapped[float] = mapped_column(default=0, server_default="0")  # by the batch price


class JournalRow(Base):
    """A request of a batched run, until the run is over and the batch is deleted."""

    __tablename__ = "journal"

    charge_id: Mapped[int] = mapped_column(
        ForeignKey("charges.id"), primary_key=True, autoincrement=False
    )
    key: Mapped[str]  # its place in the run; empty where it can't be used again
    epoch: Mapped[int]  # of the lease under which it was last used
    prompt: Mapped[Json]  # its last message
    answer: Mapped[Json | None]
    batch_id: Mapped[str | None]  # while Anthropic has the batch


class SpendingRow(Base):
    """The sum of the charges under one cap, so that no reservation adds them up again."""

    __tablename__ = "spending"

    scope: Mapped[str] = mapped_column(primary_key=True)
    usd: Mapped[float]


class TupleRow(Base):
    __tablename__ = "tuples"
    __table_args__ = (
        Index(None, "repository_id", "identity", "at"),
        Index(None, "repository_id", "judged", "at"),
        Index(None, "repository_id", "agent", "run_id", "id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"))
    run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))
    agent: Mapped[str]
    identity: Mapped[str]
    at: Mapped[float]
    source: Mapped[str]
    judged: Mapped[bool]
    record: Mapped[Json]


class TallyRow(Base):
    """An agent's totals over its mined runs, so that no scorecard reads them all again."""

    __tablename__ = "tallies"

    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"), primary_key=True)
    agent: Mapped[str] = mapped_column(primary_key=True)
    rounds: Mapped[int]
    kept: Mapped[int]
    merged: Mapped[int]
    gain: Mapped[float]
    cost_usd: Mapped[float]
    saved_usd: Mapped[float] = mapped_column(default=0, server_default="0")


class ScheduleRow(Base):
    """Only a repository whose default branch has agent files has one."""

    __tablename__ = "schedules"

    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"), primary_key=True)
    cron: Mapped[str]
    zone: Mapped[str]
    next_at: Mapped[float] = mapped_column(index=True)


class KeyValue(Base):
    __abstract__ = True

    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Json]

    @classmethod
    def get(cls, session: Session, repository_id: int, key: str) -> Json | None:
        row = session.get(cls, (repository_id, key))
        return row.value if row else None

    @classmethod
    def put(cls, session: Session, repository_id: int, key: str, value: Json) -> None:
        session.merge(cls(repository_id=repository_id, key=key, value=value))


class MemoRow(KeyValue):
    """Only a cache. A measurement's key is a hash of everything that it depended on."""

    __tablename__ = "memos"

    updated_at: Mapped[float] = mapped_column(default=time.time, onupdate=time.time)


class StateRow(KeyValue):
    """A repository's single documents, such as its policy head or a build's written checks."""

    __tablename__ = "repository_state"


class CheckpointRow(Base):
    """What an unfinished run needs, besides its rounds, to go on after a crash."""

    __tablename__ = "checkpoints"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    record: Mapped[Json]


class FormerNameRow(Base):
    __tablename__ = "former_names"

    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)  # OWNER/NAME in lower case


class ApprovedIssueRow(Base):
    """An issue's text as it was when someone with write access put it in the backlog."""

    __tablename__ = "approved_issues"

    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str]
    body: Mapped[str]
    approver: Mapped[str]


class SeenEventRow(Base):
    __tablename__ = "seen_events"

    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[float]
    reconciled: Mapped[bool]  # found by looking at GitHub, as no webhook brought it


class DeliveryRow(QueuedWork, Base):
    __tablename__ = "deliveries"

    id: Mapped[int] = mapped_column(primary_key=True)
    guid: Mapped[str] = mapped_column(unique=True)
    event: Mapped[str]
    body: Mapped[bytes]  # emptied once it is handled
    created_at: Mapped[float] = mapped_column(default=time.time, index=True)


class TicketRow(QueuedWork, Base):
    """A run's place in the queue, until it is published. Runs of the CLI have none."""

    __tablename__ = "tickets"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    reply_to: Mapped[Json | None]
    progress: Mapped[str] = mapped_column(default="")
    baseline: Mapped[float | None]
    sigma: Mapped[float | None]
    stops: Mapped[int] = mapped_column(default=0, server_default="0")  # how often that was asked
    halt: Mapped[str] = mapped_column(default="", server_default="")  # why nothing is delivered

    def postpone(self, problem: str, at_least: float = 0) -> None:
        super().postpone(problem, at_least)
        self.progress = f"Waiting. {problem}"


class NightRow(QueuedWork, Base):
    """A night or a swarm. The CLI's are never due, because the CLI runs them itself."""

    __tablename__ = "nights"

    id: Mapped[int] = mapped_column(primary_key=True)
    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"), index=True)
    state: Mapped[Json]
    created_at: Mapped[float] = mapped_column(default=time.time)


class OutboxRow(QueuedWork, Base):
    """The newest state of one thing on GitHub, such as a comment."""

    __tablename__ = "outbox"
    __table_args__ = (
        UniqueConstraint("repository_id", "key"),
        Index(
            "ix_outbox_failed",
            "repository_id",
            "queued_at",
            sqlite_where=FAILED,
            postgresql_where=FAILED,
        ),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"))
    key: Mapped[str]
    kind: Mapped[str]
    payload: Mapped[Json]
    remote_id: Mapped[int | None] = mapped_column(BigInteger)
    url: Mapped[str] = mapped_column(default="")
    queued_at: Mapped[float] = mapped_column(default=time.time)

    @property
    def version(self) -> Json:
        return self.payload


class MaintenanceTaskRow(QueuedWork, Base):
    """Slow work for a repository other than a run, such as its onboarding."""

    __tablename__ = "maintenance_tasks"
    __table_args__ = (UniqueConstraint("repository_id", "kind"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"))
    kind: Mapped[str]
    asked_at: Mapped[float]

    @property
    def version(self) -> float:
        return self.asked_at

    @property
    def lease(self) -> str:
        return f"/{self.kind}"  # no agent can have this name


class OfferRow(Base):
    """An agent's gain, from when it awaits a pull request until that is merged or closed."""

    __tablename__ = "offers"
    __table_args__ = (Index(None, "repository_id", "state", "agent"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    repository_id: Mapped[int] = mapped_column(ForeignKey("repositories.id"))
    agent: Mapped[str]
    state: Mapped[str]
    record: Mapped[Json]


class PreferenceRow(Base):
    __tablename__ = "preferences"

    scope: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    value: Mapped[Json]


class ChangeRow(Base):
    """Who changed a setting or a secret."""

    __tablename__ = "changes"

    id: Mapped[int] = mapped_column(primary_key=True)
    scope: Mapped[int] = mapped_column(index=True)
    who: Mapped[str]
    name: Mapped[str]
    values: Mapped[Json]  # before and after; never a secret's
    created_at: Mapped[float] = mapped_column(default=time.time)


class SecretRow(Base):
    __tablename__ = "secrets"

    scope: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    name: Mapped[str] = mapped_column(primary_key=True)
    sealed: Mapped[bytes]
    updated_at: Mapped[float] = mapped_column(default=time.time, onupdate=time.time)


class VisitRow(Base):
    """A browser that is signed in, or a one-time link."""

    __tablename__ = "visits"

    digest: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    login: Mapped[str] = mapped_column(default="")
    token: Mapped[bytes | None]  # the person's on GitHub, sealed
    access: Mapped[Json | None]  # what GitHub last said that they may do
    checked_at: Mapped[float] = mapped_column(default=0)
    expires_at: Mapped[float]
