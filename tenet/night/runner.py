"""Running a night. Each call goes as far as it can without waiting, and saves its state in SQL."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from sqlalchemy.orm import Session

from ..records import Cap, NightContext, Request
from ..store.leases import Lease
from . import backlog, nights
from .backend import NightBackend
from .learning.mining import mine_rounds
from .learning.steps import retrain
from .nights import Night, NightKind, PlannedRun, StepResult
from .planning.plan import remaining_budget, replan
from .prepare import prepare, run_step

LEAST_BUILD_USD = 0.25  # less would not pay for its checks


@dataclass(frozen=True)
class NightRunner:
    backend: NightBackend
    lease: Lease
    id: int

    def night(self) -> Night:
        with self.backend.store.read() as session:
            return nights.load(session, self.id)

    def prepare(self) -> None:
        if (night := self.night()).deadline is None:
            prepare(self.backend, night)
            night.deadline = time.time() + night.config.deadline_minutes * 60
            with self.lease.write() as session:
                nights.save(session, self.id, night)

    def advance(self) -> bool:
        """Start the runs that there is room for. True once the night is over."""
        self.prepare()
        busy = {id for id in self.night().run_ids if not self.backend.ended(id)}
        with self._editing() as (session, night):
            dispatcher = Dispatcher(self.backend, session, self.id, night)
            started = dispatcher.create_runs(busy) if night.is_on else []
        for run_id in started:
            self.backend.start_run(run_id)
        self._comment_on_linear()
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

    def _comment_on_linear(self) -> None:
        """A comment that fails is tried again at each later turn of the night."""
        for index, build in enumerate(self.night().builds):
            if build.reported or not (build.linear_id and build.run_id):
                continue
            if ended := self.backend.ended(build.run_id):
                step = run_step(partial(backlog.comment_on_linear, self.backend, build, ended))
                with self._editing() as (_, night):
                    night.builds[index].reported = step.ok
                    night.steps[f"comment on {build.name}"] = step

    def _finish(self) -> None:
        mine_rounds(self.backend.store, self.backend.repository_id)
        steps: dict[str, StepResult] = {}
        if self.night().order.kind is NightKind.NIGHTLY:
            steps["head"] = run_step(partial(retrain, self.backend))
        with self._editing() as (_, night):
            night.steps |= steps
            _skip_unstarted(night)


def _skip_unstarted(night: Night) -> None:
    late = "the night was stopped first" if night.stopped else "the deadline came first"
    for planned in night.planned_runs:
        if planned.run_id is None:
            night.skipped[planned.name] = late if planned.rounds else planned.reason
    for build in night.builds:
        if build.run_id is None:
            night.skipped[build.name] = build.reason or late


@dataclass(frozen=True)
class Dispatcher:
    """Works inside the transaction that locks the night, so no run is created twice."""

    backend: NightBackend
    session: Session
    night_id: int
    night: Night

    def create_runs(self, busy: set[int]) -> list[int]:
        night, ready = self.night, self._ready_runs()
        free = max(0, self.backend.settings.concurrent_runs - len(busy))
        agents_done = not ready and not any(
            planned.run_id in busy for planned in night.planned_runs
        )
        # One build at a time, so that the most urgent is finished before the money is shared.
        building = any(build.run_id in busy for build in night.builds)
        builds = self._create_build(agents_done) if free and not building else []
        return builds + [self._create_agent_run(planned) for planned in ready[: free - len(builds)]]

    def _ready_runs(self) -> list[PlannedRun]:
        """Those that have no run yet and would get a round, the most promising first."""
        caps = self.night.agents_caps(self.night_id)
        room = remaining_budget(self.session, self.backend.repository_id, caps)
        plan = replan(self.session, self.night, room)
        waiting = {
            planned.name: planned for planned in self.night.planned_runs if planned.run_id is None
        }
        for name, planned in waiting.items():
            planned.take(plan[name])
        return [waiting[name] for name in plan if name in waiting and plan[name].rounds]

    def _create_agent_run(self, planned: PlannedRun) -> int:
        night = self.night
        request = Request(
            agent=planned.name,
            rounds=planned.rounds,
            budget_usd=planned.budget_usd,
            sender=night.order.sender,
            night_context=self._night_context(
                night.agents_caps(self.night_id), night.planned_runs.index(planned)
            ),
        )
        planned.run_id = self.backend.create_run(self.session, request)
        return planned.run_id

    def _create_build(self, agents_done: bool) -> list[int]:
        """Start the next backlog build. After the agents, it may use their unspent budget."""
        night, id = self.night, self.night_id
        if not (waiting := [build for build in night.builds if build.run_id is None]):
            return []
        caps = (night.cap(id),) if agents_done else night.backlog_caps(id)
        room = remaining_budget(self.session, self.backend.repository_id, caps)
        if room.usd < LEAST_BUILD_USD:
            for build in waiting:
                build.reason = f"{room}, which is too little for a build"
            return []
        first = waiting[0]
        request = first.request.replace(night_context=self._night_context(caps))
        first.run_id = self.backend.create_run(self.session, request)
        return [first.run_id]

    def _night_context(self, caps: tuple[Cap, ...], position: int | None = None) -> NightContext:
        return NightContext(
            night_id=self.night_id,
            deadline=self.night.deadline or 0,
            caps=caps,
            position=position,
            batch=self.night.batch,
        )
