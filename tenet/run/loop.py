"""The loop. In each round the coder proposes a change, and the judge keeps or reverts it."""

from dataclasses import dataclass, field

from ..errors import ConfigError, TenetError
from ..judge.diff import Refusal
from ..judge.judge import ScoredCommit, Verdict
from ..records import Round, StopReason
from ..stop import Cancelled, Overdue, until_deadline
from ..store.ledger import OverBudget
from ..text import listing
from ..workspace.sandbox.cpu import working_time
from .checkpoints import Checkpoints, Ended
from .coder import Candidate, Coder
from .context import Guidance, Note, Outcome, RoundFinished, RunContext
from .kinds.base import RunKind, Start
from .locking import LockUpdater
from .recording import commit_candidate, describe_round, store_round


@dataclass
class Loop:
    run: RunContext
    kind: RunKind
    coder: Coder
    guidance: Guidance
    rounds: list[Round] = field(default_factory=list)
    _start: Start | None = None
    _feedback: str = ""  # what explains the last verdict, for the next brief

    def _play_rounds(self, best: ScoredCommit) -> Ended:
        while not (ended := self.kind.ending(best, self.rounds)):
            if not (planned := self._rounds_allowed()):
                return Ended(reason=StopReason.ROUNDS, message="")
            began = working_time()
            with self.run.stop.allowed():
                candidate = self._propose(best, planned)
                verdict = self._judge(best, candidate, planned)
            # No signal interrupts from here on, so a round that was won is also recorded.
            after = self._keep(best, candidate, verdict) if verdict.kept else best
            self._record(best, after, candidate, verdict, working_time() - began)
            best = after
            if candidate.gave_up:
                message = f"The coder gave up: {self.rounds[-1].task}"
                return Ended(reason=StopReason.GAVE_UP, message=message)
            if candidate.over_budget:
                raise OverBudget(candidate.over_budget)
        return ended

    def _propose(self, best: ScoredCommit, planned: int) -> Candidate:
        self.run.workspace.progress(f"Round {self._number} of {planned}: the coder is working")
        mirror, ledger = self.run.workspace.mirror, self.run.ledger
        spent, discount = ledger.answered(), ledger.saved()
        # Reuse the saved candidate after a crash, so that the model is not paid twice.
        if saved := self._checkpoints.candidate(mirror, self._number, best.commit):
            return saved
        brief = self.kind.brief(best, self.rounds, planned, self._feedback)
        candidate = self._with_lock_files(self.coder.propose(self._number, best, brief), best)
        costs = {"cost_usd": ledger.answered() - spent, "saved_usd": ledger.saved() - discount}
        candidate = candidate.replace(idea=brief.idea, focus=brief.focus, **costs)
        if candidate.turns:
            self._checkpoints.save_candidate(mirror, self._number, best.commit, candidate)
        return candidate

    def _with_lock_files(self, candidate: Candidate, best: ScoredCommit) -> Candidate:
        if candidate.commit is None:
            return candidate
        locks = LockUpdater(self.run.workspace, self.run.judge.rules)
        try:
            return candidate.replace(commit=locks.update(best.commit, candidate.commit))
        except Refusal as refusal:
            return candidate.replace(commit=None, fault=str(refusal), output=refusal.output)

    def _judge(self, best: ScoredCommit, candidate: Candidate, planned: int) -> Verdict:
        self.run.workspace.progress(f"Round {self._number} of {planned}: judging")
        if candidate.commit is None:
            return Verdict(False, candidate.fault, output=candidate.output)
        if refused := self.guidance.veto(best.commit, candidate.commit):
            return Verdict(False, refused, output=candidate.output)
        verdict = self.kind.judge(best, candidate.commit)
        if verdict.kept or not candidate.ignored:
            return verdict
        return verdict.adding(f"ignored files are not committed: {listing([*candidate.ignored])}")

    def _keep(self, best: ScoredCommit, candidate: Candidate, verdict: Verdict) -> ScoredCommit:
        """Reverting takes nothing: the next round starts from `best` again."""
        return commit_candidate(self.run, self._number, best, candidate, verdict)

    def _record(
        self,
        before: ScoredCommit,
        after: ScoredCommit,
        candidate: Candidate,
        verdict: Verdict,
        seconds: float,
    ) -> None:
        round = describe_round(self.run, self._number, before, candidate, verdict)
        round = round.replace(commit=after.commit if verdict.kept else None, seconds=seconds)
        round = self.kind.supervised(round, self.rounds, before, candidate)
        store_round(self.run, round, before, candidate, verdict.output)
        self.rounds.append(round)
        self._feedback = verdict.output
        self.kind.report_progress(after)
        self.run.listener(RoundFinished(round))

    def play(self) -> Outcome:
        """Go on after the last recorded round. However that ends, what was kept is returned."""
        self.rounds = self.run.log.rounds()
        try:
            with until_deadline(self.run.stop, self.guidance.deadline):
                best = self._begin()
                ended = self._checkpoints.get(Ended) or self._play_rounds(best)
        except Cancelled:
            ended = Ended(reason=StopReason.CANCELLED, message="The run was stopped.")
        except (OverBudget, Overdue) as over:
            ended = Ended(reason=StopReason.BUDGET, message=str(over))
        except TenetError as error:
            if isinstance(error, ConfigError) and not self.rounds:
                raise
            ended = Ended(reason=StopReason.ERROR, message=str(error))
        if ended.reason not in (StopReason.CANCELLED, StopReason.ERROR):
            self._checkpoints.put(ended)
        base, advice = (self._start.base, self._start.advice) if self._start else (None, ())
        notes = [*self.run.plan.notes, *advice]
        return Outcome(ended.reason, ended.message, base, self._head, self.rounds, notes)

    def _begin(self) -> ScoredCommit:
        if not (self.rounds or self._checkpoints.has_candidate):
            self.coder.require_budget()
        for note in self.run.plan.notes:
            self.run.listener(Note(note))
        with self.run.stop.allowed():
            self._start = self.kind.start()
            best = self.kind.resume_at(self._head, self._start)
        self.kind.report_progress(best)
        return best

    def _rounds_allowed(self) -> int:
        played, planned = len(self.rounds), self.run.plan.rounds
        if self.guidance.rounds_allowed:
            return self.guidance.rounds_allowed(played)
        return planned if played < planned else 0

    @property
    def _number(self) -> int:
        return len(self.rounds) + 1

    @property
    def _head(self) -> str:
        return next((r.commit for r in reversed(self.rounds) if r.commit), self.run.plan.start)

    @property
    def _checkpoints(self) -> Checkpoints:
        return Checkpoints(self.run.log)
