"""Spending. A request reserves its worst-case cost, which stands until the real cost is known."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from ..records import Cap, NightContext, Request
from ..settings import Settings
from ..text import dollars
from . import preferences
from .database import Store
from .leases import Lease
from .queued_work import MAX_WAITS
from .tables import ChargeRow, Json, RepositoryRow, RunRow, SpendingRow, TicketRow

# SQLite and PostgreSQL spell this alike.
ADD = text(
    "INSERT INTO spending (scope, usd) VALUES (:scope, :usd) "
    "ON CONFLICT (scope) DO UPDATE SET usd = spending.usd + excluded.usd"
)


class OverBudget(Exception):
    """The next request might pass a cap."""


@dataclass(frozen=True)
class RemainingBudget:
    """What one cap has left."""

    cap: Cap
    usd: float

    def __str__(self) -> str:
        return f"{self.cap.name} of {dollars(self.cap.usd)} has {dollars(max(self.usd, 0))} left"


def installation_cap(session: Session, at: float) -> Cap:
    if (usd := Settings().month_budget_usd) is None:
        usd = preferences.of_installation(session).month_budget_usd
    return Cap(scope=_month(at), name="The installation's monthly budget", usd=usd)


def month_caps(session: Session, repository_id: int, at: float) -> list[Cap]:
    """The installation's, and the repository's."""
    month = _month(at)
    in_files = session.get_one(RepositoryRow, repository_id).month_budget_usd
    limit = _least(in_files, preferences.of_repository(session, repository_id).month_budget_usd)
    return [
        installation_cap(session, at),
        Cap(scope=f"{month}/{repository_id}", name="The repository's monthly budget", usd=limit),
    ]


def spent_this_month(session: Session) -> float:
    """By the whole installation."""
    return spent_under(session, _month(time.time()))


def cap_month(session: Session, repository_id: int, usd: float | None) -> None:
    session.get_one(RepositoryRow, repository_id).month_budget_usd = usd


def tightest(session: Session, caps: Iterable[Cap]) -> RemainingBudget:
    rooms = (RemainingBudget(cap, cap.usd - spent_under(session, cap.scope)) for cap in caps)
    return min(rooms, key=lambda room: room.usd)


def spent_under(session: Session, scope: str) -> float:
    return max(0.0, session.scalar(select(SpendingRow.usd).filter_by(scope=scope)) or 0.0)


def spent_by(session: Session, run_id: int) -> float:
    return session.scalar(select(func.sum(ChargeRow.usd)).filter_by(run_id=run_id)) or 0.0


def saved_by(session: Session, run_id: int) -> float:
    """How much more the run's batched requests would have cost at the live price."""
    return session.scalar(select(func.sum(ChargeRow.saved_usd)).filter_by(run_id=run_id)) or 0.0


def settle(
    session: Session, charge_id: int, usd: float, usage: Json | None, saved_usd: float = 0
) -> None:
    """Replace a reservation by the real cost. Doing that again changes nothing."""
    charge = session.get_one(ChargeRow, charge_id)
    _add(session, _caps(session, charge.run_id, charge.created_at), usd - charge.usd)
    charge.usd, charge.usage, charge.saved_usd = usd, usage, saved_usd


@dataclass(frozen=True)
class Ledger:
    lease: Lease
    run_id: int
    budget_usd: float
    held_usd: float = 0  # kept back for a later step

    @property
    def store(self) -> Store:
        return self.lease.store

    def spent(self) -> float:
        with self.lease.store.read() as session:
            return spent_by(session, self.run_id)

    def saved(self) -> float:
        with self.lease.store.read() as session:
            return saved_by(session, self.run_id)

    def answered(self) -> float:
        """The cost of answered requests only, leaving out those lost to an outage or a crash."""
        settled = select(func.sum(ChargeRow.usd)).where(ChargeRow.usage.is_not(None))
        with self.lease.store.read() as session:
            return session.scalar(settled.filter_by(run_id=self.run_id)) or 0.0

    def may_wait(self) -> bool:
        """Whether the run is queued, and so would be resumed after an outage."""
        with self.lease.store.read() as session:
            ticket = session.get(TicketRow, self.run_id)
            night_context = _night_context(session.get_one(RunRow, self.run_id))
        late = night_context is not None and time.time() >= night_context.deadline
        return ticket is not None and ticket.waits < MAX_WAITS and not late

    def afford(self, least: float) -> None:
        with self.lease.store.read() as session:
            self._left(session, _caps(session, self.run_id, time.time()), least)

    def reserve(self, model: str, least: float, most: float) -> tuple[int, float]:
        """Reserve as much of `most` as every budget has left. Returns the charge and its amount."""
        with self.lease.write() as session:
            caps = _caps(session, self.run_id, now := time.time())
            usd = min(most, self._left(session, caps, least))
            _add(session, caps, usd)
            charge = ChargeRow(run_id=self.run_id, model=model, usd=usd, created_at=now)
            session.add(charge)
            session.flush()
            return charge.id, usd

    def settle(self, charge_id: int, usd: float, usage: Json | None) -> None:
        # Not gated by the lease: the money is spent, whoever holds the run now.
        with self.lease.store.write() as session:
            settle(session, charge_id, usd, usage)

    def _left(self, session: Session, caps: list[Cap], least: float) -> float:
        """What the tightest budget has left. Raises OverBudget if that is under `least`."""
        allowed = preferences.of_repository(session, self.lease.repository_id).run_budget_usd
        own = Cap(scope="", name="The budget", usd=_least(self.budget_usd, allowed))
        shared = tightest(session, caps)
        mine = RemainingBudget(own, own.usd - self.held_usd - spent_by(session, self.run_id))
        # A large run's allowance for its review must not use up a small shared budget.
        ours = RemainingBudget(shared.cap, shared.usd - min(self.held_usd, shared.cap.usd / 10))
        # Rounded, so that of two equal budgets it is always the shared one that is named.
        if (room := min(ours, mine, key=lambda room: round(room.usd, 9))).usd < least:
            raise OverBudget(f"{room}, and the next request could cost {dollars(least)}.")
        return room.usd


def _night_context(run: RunRow) -> NightContext | None:
    return Request.model_validate(run.request).night_context


def _caps(session: Session, run_id: int, at: float) -> list[Cap]:
    night_context = _night_context(run := session.get_one(RunRow, run_id))
    months = month_caps(session, run.repository_id, at)
    return [*months, *(night_context.caps if night_context else ())]


def _add(session: Session, caps: list[Cap], usd: float) -> None:
    for cap in caps:
        session.execute(ADD, {"scope": cap.scope, "usd": usd})


def _month(at: float) -> str:
    return time.strftime("%Y-%m", time.gmtime(at))


def _least(*limits: float | None) -> float:
    return min((limit for limit in limits if limit is not None), default=math.inf)
