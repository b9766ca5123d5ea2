"""How many rounds a run gets. In a night, the planner is asked again before each."""

import time
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from ...agents.records import Shift
from ...store import runs
from ...store.ledger import OverBudget, Room, month_caps, tightest
from ...store.queue import nights
from ...store.runs import RunLog
from ...store.tables import RunRow, RunStatus
from ..deadline import Overdue
from ..learning.tuples import gain_of
from ..state import Night
from .belief import Trial
from .planner import Allotment, allot


@dataclass(frozen=True)
class Pace:
    log: RunLog
    rounds: int
    shift: Shift | None

    def grant(self, played: int) -> int:
        """How many rounds the run should have in all, as things stand. 0 if it is to end."""
        if self.shift is None or self.shift.seat is None:
            return self.rounds if played < self.rounds else 0
        shift, lease = self.shift, self.log.lease
        if time.time() >= shift.deadline:
            raise Overdue
        with lease.write() as session, nights.editing(session, shift.night) as night:
            seat = night.seats[self.shift.seat]
            seat.claimed, seat.closed = played, False  # a resumed run claims its round again
            months = month_caps(session, lease.repository_id, time.time())
            room = tightest(session, [*shift.caps, *months])
            mine = replan(session, night, room)[seat.candidate.name]
            seat.claimed, seat.closed = played + bool(mine.rounds), not mine.rounds
        if mine.unaffordable:
            raise OverBudget(f"{room}, which is too little for another round.")
        return played + mine.rounds if mine.rounds else 0


def replan(session: Session, night: Night, room: Room) -> dict[str, Allotment]:
    """What is left, shared among the agents whose runs have not ended. The best come first."""
    live, left = [], night.rounds
    for seat in night.seats:
        rounds = runs.rounds_of(session, seat.run_id) if seat.run_id else []
        run = session.get_one(RunRow, seat.run_id) if seat.run_id else None
        if seat.closed or (run and run.status == RunStatus.FINISHED):
            left -= len(rounds)
            continue
        was, played = seat.candidate, max(seat.claimed, len(rounds))
        new = [Trial(gain_of(r, seat.sign), r.cost_usd if was.paid else r.seconds) for r in rounds]
        idle = 0 if rounds else was.idle_days
        live.append(replace(was, trials=(*was.trials, *new), played=played, idle_days=idle))
        left -= played
    return {allotment.agent: allotment for allotment in allot(live, left, room.usd)}
