"""How many rounds a run gets. In a night, the planner is asked again before each."""

import time
from dataclasses import dataclass

from ...records import Shift
from ...store.ledger import OverBudget
from ...store.queue import nights
from ...store.runs import RunLog
from ..deadline import Overdue
from .plan import replan, room_left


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
            room = room_left(session, lease.repository_id, shift.caps)
            mine = replan(session, night, room)[seat.name]
            seat.claimed, seat.closed = played + bool(mine.rounds), not mine.rounds
        if mine.unaffordable:
            raise OverBudget(f"{room}, which is too little for another round.")
        return played + mine.rounds if mine.rounds else 0
