"""The night. Each call takes it as far as it will go without waiting, and SQL holds its place."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from sqlalchemy.orm import Session

from ..agents.records import Cap, Request, Shift
from ..store.leases import Lease
from ..store.ledger import Room, month_caps, tightest
from ..store.queue import nights
from . import backlog
from .backend import Backend
from .learning import steps
from .learning.mining import mine_rounds
from .planning.pace import replan
from .prepare import Preparation, attempt
from .state import Kind, Night, Seat

LEAST_BUILD_USD = 0.25  # less would not pay for its checks


@dataclass(frozen=True)
class NightRunner:
    backend: Backend
    lease: Lease
    id: int

    def night(self) -> Night:
        with self.backend.store.read() as session:
            return nights.load(session, self.id)

    def prepare(self) -> None:
        if (night := self.night()).deadline is None:
            Preparation(self.backend, night).run()
            night.deadline = time.time() + night.config.deadline_minutes * 60
            with self.lease.write() as session:
                nights.save(session, self.id, night)

    def advance(self) -> bool:
        """Start the runs that there is room for. True once the night is over."""
        self.prepare()
        busy = {id for id in self.night().run_ids if not self.backend.ended(id)}
        with self._editing() as (session, night):
            started = self._enlist(session, night, busy) if night.is_on else []
        for run_id in started:
            self.backend.start_run(run_id)
        self._tell_linear()
        if busy or started:
            return False
        self._finish()
        return True

    def stop(self) -> None:
        """Start no more runs."""
        with self._editing() as (_, night):
            night.stopped = True

    @contextmanager
    def _editing(self) -> Iterator[tuple[Session, Night]]:
        with self.lease.write() as session, nights.editing(session, self.id) as night:
            yield session, night

    def _enlist(self, session: Session, night: Night, busy: set[int]) -> list[int]:
        plan = replan(session, night, self._room(session, night.agents_caps(self.id)))
        seats = {seat.candidate.name: seat for seat in night.seats if seat.run_id is None}
        for name, seat in seats.items():
            seat.take(plan[name])
        ready = [seats[name] for name in plan if name in seats and plan[name].rounds]
        agents_done = not ready and not any(seat.run_id in busy for seat in night.seats)
        free, started = self.backend.settings.concurrent_runs - len(busy), []
        # One build at a time, so that the most urgent is finished before the money is shared.
        if free > 0 and not any(build.run_id in busy for build in night.builds):
            started += self._enlist_build(session, night, agents_done)
        return started + [
            self._enlist_seat(session, night, s) for s in ready[: max(0, free - len(started))]
        ]

    def _enlist_seat(self, session: Session, night: Night, seat: Seat) -> int:
        shift = self._shift(night, night.agents_caps(self.id), night.seats.index(seat))
        request = Request(
            agent=seat.candidate.name,
            rounds=seat.rounds,
            budget_usd=seat.budget_usd,
            sender=night.order.sender,
            shift=shift,
        )
        seat.run_id = self.backend.create_run(session, request)
        return seat.run_id

    def _enlist_build(self, session: Session, night: Night, agents_done: bool) -> list[int]:
        """Once the agents are done, the backlog also has what they left."""
        caps = (night.cap(self.id),) if agents_done else night.backlog_caps(self.id)
        waiting, room = [b for b in night.builds if b.run_id is None], self._room(session, caps)
        if room.usd < LEAST_BUILD_USD:
            for build in waiting:
                build.reason = f"{room}, which is too little for a build"
        if room.usd < LEAST_BUILD_USD or not waiting:
            return []
        request = waiting[0].request.model_copy(update={"shift": self._shift(night, caps)})
        waiting[0].run_id = self.backend.create_run(session, request)
        return [waiting[0].run_id]

    def _shift(self, night: Night, caps: tuple[Cap, ...], seat: int | None = None) -> Shift:
        return Shift(night=self.id, deadline=night.deadline or 0, caps=caps, seat=seat)

    def _room(self, session: Session, caps: tuple[Cap, ...]) -> Room:
        return tightest(
            session, [*caps, *month_caps(session, self.backend.repository_id, time.time())]
        )

    def _tell_linear(self) -> None:
        """A comment that fails is tried again at each later turn of the night."""
        for index, build in enumerate(self.night().builds):
            if (
                build.linear_id
                and build.run_id
                and not build.reported
                and (ended := self.backend.ended(build.run_id))
            ):
                step = attempt(partial(backlog.report, self.backend, build, ended))
                with self._editing() as (_, night):
                    night.builds[index].reported = step.ok
                    night.steps[f"comment on {build.name}"] = step

    def _finish(self) -> None:
        mine_rounds(self.backend.store, self.backend.repository_id)
        learns = self.night().order.kind is Kind.NIGHTLY
        done = {"head": attempt(partial(steps.retrain, self.backend))} if learns else {}
        with self._editing() as (_, night):
            night.steps |= done
            late = "the night was stopped first" if night.stopped else "the deadline came first"
            for seat in (seat for seat in night.seats if seat.run_id is None):
                night.skipped[seat.candidate.name] = late if seat.rounds else seat.reason
            for build in (build for build in night.builds if build.run_id is None):
                night.skipped[build.name] = build.reason or late
