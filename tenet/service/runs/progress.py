"""Showing a queued run's progress, on its ticket and in a comment on the asker's issue."""

from dataclasses import dataclass

from ...figures import ScoreScale
from ...github.markdown import render
from ...github.writes.replies import ReplyTarget
from ...publish.scorecard import worth_showing
from ...records import Check, Round
from ...run.context import BaselineMeasured, ChecksRead, Event, Progress, RoundFinished
from ...stop import Paused, Stop
from ...store.queue import outbox, tickets
from ...store.runs import RunLog
from ...store.tables import TicketRow
from ..context import Service

ROUNDS_SHOWN = 20


@dataclass
class Reporter:
    service: Service
    log: RunLog
    reply_to: ReplyTarget | None
    stop: Stop
    checks: tuple[Check, ...] = ()
    _step: str = ""

    def __call__(self, event: Event) -> None:
        match event:
            case Progress(text) if text != self._step:
                self._step = text
                with self.log.lease.write() as session:
                    session.get_one(TicketRow, self.log.run_id).progress = text
            case BaselineMeasured(score, sigma):
                with self.log.lease.write() as session:
                    ticket = session.get_one(TicketRow, self.log.run_id)
                    ticket.baseline, ticket.sigma = score, sigma
            case ChecksRead(checks):
                self.checks = checks
                self.show()
            case RoundFinished(Round(number=number)):
                self._after_round(number)

    def _after_round(self, number: int) -> None:
        with self.log.lease.write() as session:
            # A finished round resets the count of failed attempts.
            session.get_one(TicketRow, self.log.run_id).reopen()
            is_batched = bool(tickets.batched(session, [self.log.run_id]))
            crowding = tickets.crowds_out(session, self.log.lease.repository_id, is_batched)
        self.show()
        if crowding and (plan := self.log.plan()) and number < plan.rounds:
            self.stop.request(Paused("so that another repository has its turn"))

    def show(self) -> None:
        """Bring the comment on the asker's issue up to date."""
        if not (self.reply_to and self.reply_to.issue):
            return
        rounds, lease = self.log.rounds(), self.log.lease
        body = render(
            "progress.md",
            agent=self.reply_to.agent,
            plan=self.log.plan(),
            action=self.log.request().steer.action,
            checks=self.checks,
            writing=True,
            page=self.reply_to.page,
            done=len(rounds),
            shown=worth_showing(rounds, ROUNDS_SHOWN),
            scale=ScoreScale.of([(r.before, r.after) for r in rounds if r.after is not None]),
        )
        with lease.write() as session:
            outbox.put(session, lease.repository_id, self.reply_to.progress(body))
        self.service.wake(lease.repository_id)
