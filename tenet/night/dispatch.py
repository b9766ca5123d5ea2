"""Creating the runs that a night has room for now."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from ..records import Cap, NightContext, Request
from .backend import Backend
from .planning.plan import replan, room_left
from .state import Night, PlannedRun

LEAST_BUILD_USD = 0.25  # less would not pay for its checks


@dataclass(frozen=True)
class Dispatcher:
    """Works inside the transaction that locks the night, so no run is created twice."""

    backend: Backend
    session: Session
    night_id: int
    night: Night

    def create_runs(self, busy: set[int]) -> list[int]:
        night, ready = self.night, self._ready_seats()
        free = max(0, self.backend.settings.concurrent_runs - len(busy))
        agents_done = not ready and not any(
            planned.run_id in busy for planned in night.planned_runs
        )
        # One build at a time, so that the most urgent is finished before the money is shared.
        building = any(build.run_id in busy for build in night.builds)
        builds = self._create_build(agents_done) if free and not building else []
        return builds + [self._create_agent_run(planned) for planned in ready[: free - len(builds)]]

    def _ready_seats(self) -> list[PlannedRun]:
        """Those that have no run yet and would get a round, the most promising first."""
        caps = self.night.agents_caps(self.night_id)
        room = room_left(self.session, self.backend.repository_id, caps)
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
        """Once the agents are done, the backlog also has what they left."""
        night, id = self.night, self.night_id
        if not (waiting := [build for build in night.builds if build.run_id is None]):
            return []
        caps = (night.cap(id),) if agents_done else night.backlog_caps(id)
        room = room_left(self.session, self.backend.repository_id, caps)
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
            night_id=self.night_id, deadline=self.night.deadline or 0, caps=caps, position=position
        )
