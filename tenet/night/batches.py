"""How long a night's run may wait for batches, and clearing away those that runs left behind."""

import math
import time
from collections.abc import Sequence
from statistics import fmean

from sqlalchemy.orm import Session

from ..model.batching import BatchCollector
from ..model.client import open_client
from ..records import NightContext, Round
from ..settings import Settings
from ..store import journal, runs
from ..store.database import Store
from ..store.queue import tickets
from ..store.runs import RunLog
from . import nights
from .learning.queries import recount_costs
from .nights import Night

ROUND_SECONDS = 300  # of a live round, until the agent has played one
TURN_SECONDS = 30  # for a live answer, which a batched round's own seconds leave out
MARGIN = 1.25
LEAST_SECONDS = 90  # always kept, to cancel a batch and ask again
BUILD_ROUNDS = 3  # expected of a build that has not begun, with the writing of its checks
ROUNDS_RECALLED = 10


def seconds_to_spare(log: RunLog, context: NightContext) -> float:
    """The time until the deadline, less what the planned rounds would need if they were live."""
    rounds = log.rounds()
    recent = [*log.earlier_rounds(ROUNDS_RECALLED), *rounds][-ROUNDS_RECALLED:]
    with log.lease.store.read() as session:
        if tickets.is_awaited(session, log.run_id):
            return 0
        ahead = _rounds_ahead(session, log, context, len(rounds))
    return context.deadline - time.time() - LEAST_SECONDS - ahead * live_seconds(recent)


def live_seconds(rounds: Sequence[Round]) -> float:
    if not rounds:
        return ROUND_SECONDS
    return MARGIN * fmean(round.seconds + TURN_SECONDS * round.turns for round in rounds)


def _rounds_ahead(session: Session, log: RunLog, context: NightContext, played: int) -> float:
    """The run's own, and those of the runs that can't begin until it makes room."""
    night = nights.load(session, context.night_id)
    builds = BUILD_ROUNDS * sum(build.run_id is None for build in night.builds)
    if context.position is None:  # builds run one at a time
        own = max(1, BUILD_ROUNDS - played) + builds
    else:
        planned = night.planned_runs[context.position]
        own = 0 if planned.closed else max(1, (planned.granted or planned.rounds) - played)
    queued = _queued_runs(session, night, context.night_id)
    waves = math.ceil(len(queued) / Settings().concurrent_runs)
    return own + waves * fmean(queued or [0])


def _queued_runs(session: Session, night: Night, night_id: int) -> list[int]:
    """The rounds of each run that waits for a worker, in this night or in any other."""
    others = [row.id for row in nights.first_open(session).values() if row.id != night_id]
    every = [night, *(nights.load(session, id) for id in others)]
    unmade = [p.rounds for each in every for p in each.planned_runs if p.run_id is None]
    waiting = [runs.rounds_asked(session, id) for id in tickets.overdue_in_nights(session)]
    return [*filter(None, unmade), *(rounds or BUILD_ROUNDS for rounds in waiting)]


def clear_away(store: Store, repository_id: int, settings: Settings, seconds: float = 0) -> None:
    """Cancel, settle and delete the batches of runs that are over."""
    with store.write() as session:
        rows = journal.left_behind(session, repository_id)
    if rows and settings.anthropic_api_key:
        collector = BatchCollector(store, settings, open_client(settings))
        for row in rows:
            collector.cancel(row, seconds)
        with store.write() as session:
            runs.correct_costs(session, [row.charge_id for row in rows])
            recount_costs(session, repository_id)
            journal.left_behind(session, repository_id)
