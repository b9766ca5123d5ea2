"""Running a night. Each call goes as far as it can without waiting, and SQL holds its place."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from sqlalchemy.orm import Session

from ..store.leases import Lease
from ..store.queue import nights
from . import backlog
from .backend import Backend
from .dispatch import Dispatcher
from .learning.mining import mine_rounds
from .learning.steps import retrain
from .prepare import prepare
from .state import Night, NightKind
from .step import StepResult, attempt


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
                step = attempt(partial(backlog.comment_on_linear, self.backend, build, ended))
                with self._editing() as (_, night):
                    night.builds[index].reported = step.ok
                    night.steps[f"comment on {build.name}"] = step

    def _finish(self) -> None:
        mine_rounds(self.backend.store, self.backend.repository_id)
        steps: dict[str, StepResult] = {}
        if self.night().order.kind is NightKind.NIGHTLY:
            steps["head"] = attempt(partial(retrain, self.backend))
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
