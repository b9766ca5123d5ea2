"""What a night passes into a run: its deadline, how many rounds it gets, and advice for briefs."""

import os
import time
from functools import partial

from ..model.batching import Batcher
from ..records import NightContext
from ..run.context import Guidance
from ..stop import NoTimeForRound, Overdue
from ..store.journal import Journal
from ..store.ledger import OverBudget
from ..store.runs import RunLog
from . import nights
from .batches import seconds_to_spare
from .learning.advice import Adviser
from .planning.plan import remaining_budget, replan


def guidance_for(log: RunLog) -> Guidance:
    """A run that is no part of a night still gets what earlier nights have learned."""
    context = log.request().night_context
    paced = context and context.position is not None
    return Guidance(
        deadline=context.deadline if context else None,
        rounds_allowed=partial(rounds_allowed, log, context) if context and paced else None,
        adviser=lambda run, model: Adviser.of(run, model).advise,
        batcher=_batcher(log, context) if context and context.batch else None,
    )


def _batcher(log: RunLog, context: NightContext) -> Batcher:
    return Batcher(Journal(log), partial(seconds_to_spare, log, context))


def rounds_allowed(log: RunLog, context: NightContext, played: int) -> int:
    """Ask the planner again how many rounds the run should have in all. 0 if it is to end."""
    assert context.position is not None
    if time.time() >= context.deadline:
        raise Overdue
    with log.lease.write() as session, nights.editing(session, context.night_id) as night:
        planned = night.planned_runs[context.position]
        planned.claimed, planned.closed = played, False  # a resumed run claims its round again
        room = remaining_budget(session, log.lease.repository_id, context.caps)
        mine = replan(session, night, room)[planned.name]
        planned.claimed, planned.closed = played + bool(mine.rounds), not mine.rounds
        planned.granted = played + mine.rounds
    if mine.unaffordable:
        raise OverBudget(f"{room}, which is too little for another round.")
    if mine.too_slow:
        raise NoTimeForRound
    return played + mine.rounds if mine.rounds else 0


def lower_priority() -> None:
    """Lower this process's priority for good, and that of all that it starts."""
    os.nice(max(0, 10 - os.nice(0)))
