"""The loop: brief the coder, judge its commit, keep it or revert it, and record the round."""

import time
from dataclasses import dataclass, field

from ..errors import ConfigError, TenetError
from ..judge.judge import Judge, Standing
from ..judge.preflight import ceiling, inherited, preflight
from ..night.deadline import Overdue, until_deadline
from ..night.learning.advice import Adviser
from ..night.planning.pace import Pace
from ..records import Plan, Round, StopReason
from ..stop import Cancelled, Stop
from ..store.ledger import Ledger, OverBudget
from ..store.runs import RunLog
from .brief.briefing import Briefing
from .build.groups import checklist, open_checks
from .checkpoints import Checkpoints, Ended, Unjudged, Work
from .coders.base import Attempt, Coder
from .confirm import Outcome
from .events import BaselineMeasured, ChecksRead, Listener, Note, Progress, RoundFinished
from .round import Played, rule_on


@dataclass
class Loop:
    plan: Plan
    log: RunLog
    judge: Judge
    coder: Coder
    briefing: Briefing
    ledger: Ledger
    listener: Listener
    stop: Stop
    pace: Pace
    adviser: Adviser
    rounds: list[Round] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    base: Standing | None = None
    _last_output: str = ""

    def play(self) -> Outcome:
        self.rounds = self.log.rounds()
        try:
            with until_deadline(self.stop, self.pace.shift):
                reason, message = self._loop()
        except Cancelled:
            reason, message = StopReason.CANCELLED, "The run was stopped."
        except (OverBudget, Overdue) as over:
            reason, message = StopReason.BUDGET, str(over)
        except TenetError as error:
            if isinstance(error, ConfigError) and not self.rounds:
                raise
            reason, message = StopReason.ERROR, str(error)
        if reason not in (StopReason.CANCELLED, StopReason.ERROR):
            self._saved.put(Ended(reason=reason, message=message))
        return Outcome(reason, message, self.base, self._head, self.rounds, self.notes)

    def _loop(self) -> tuple[StopReason, str]:
        if not (self.rounds or self._saved.get(Unjudged)):
            self.coder.afford()
        with self.stop.allowed():
            best = self._begin()
        self._show_checks(best)
        if ended := self._saved.get(Ended):
            return ended.reason, ended.message
        while not (top := self._ceiling(best)) and (of := self.pace.grant(len(self.rounds))):
            if self._only_disputed(best):
                return StopReason.GAVE_UP, "The builder holds the remaining checks to be wrong."
            best, attempt = self._round(best, of)
            if attempt.gave_up:
                return StopReason.GAVE_UP, f"The coder gave up: {self.rounds[-1].task}"
            if attempt.over_budget:
                raise OverBudget(attempt.over_budget)
        if not top:
            return StopReason.ROUNDS, ""
        if self.plan.agent.builds and self._head != self.plan.base:
            return StopReason.COMPLETE, ""
        return StopReason.CEILING, f"{top}, so there is nothing more to gain."

    def _begin(self) -> Standing:
        self._note(*self.plan.notes)
        found = preflight(self.judge)
        self.base = found.base
        self.listener(BaselineMeasured(found.base.score, found.sigma))
        self._note(*found.advice)
        if self._head == self.plan.base or found.ceiling:
            return found.base
        return inherited(self.judge, self._head, self.plan.branch)

    def _round(self, best: Standing, of: int) -> tuple[Standing, Attempt]:
        number, began = len(self.rounds) + 1, time.monotonic()
        with self.stop.allowed():
            self.listener(Progress(f"Round {number} of {of}: the coder is working"))
            work = self._work(number, best, of)
            self.listener(Progress(f"Round {number} of {of}: judging"))
            ruling = rule_on(self.judge, best, work.attempt)
            played = Played(self.judge, number, best, work.attempt, ruling, work.brief)
        # From here no signal interrupts, so a round that was won is also recorded.
        round = played.record(self.log, work.cost_usd, time.monotonic() - began)
        self.rounds.append(round)
        self._last_output = played.ruling.output
        self._show_checks(played.standing)
        self.listener(RoundFinished(round))
        return played.standing, work.attempt

    def _work(self, number: int, best: Standing, of: int) -> Work:
        """The coder's, unless a worker that died while judging had already paid for it."""
        mirror, spent = self.judge.workspace.mirror, self.ledger.answered()
        brief = self.briefing.brief(best, self.rounds, self._last_output, of)
        if work := self._saved.unjudged(mirror, number, best.commit, brief):
            return work
        brief = self.adviser.advise(brief, best, self.rounds)
        attempt = self.coder.attempt(number, best, brief)
        work = Work(brief, attempt, self.ledger.answered() - spent)
        if attempt.turns:
            self._saved.keep(mirror, number, best.commit, work)
        return work

    def _show_checks(self, best: Standing) -> None:
        if self.plan.agent.builds:
            readings = map(self.judge.meter.reading, (self.plan.base, best.commit))
            self.listener(ChecksRead(checklist(*readings)))

    def _only_disputed(self, best: Standing) -> bool:
        reading = self.judge.meter.reading(best.commit)
        return bool(reading.failing) and not open_checks(reading, self.rounds)

    def _ceiling(self, best: Standing) -> str:
        return ceiling(self.plan.agent, best.score, self.judge.meter.reading(best.commit))

    def _note(self, *texts: str) -> None:
        for text in texts:
            self.notes.append(text)
            self.listener(Note(text))

    @property
    def _saved(self) -> Checkpoints:
        return Checkpoints(self.log)

    @property
    def _head(self) -> str:
        return next((r.commit for r in reversed(self.rounds) if r.commit), self.plan.start)
