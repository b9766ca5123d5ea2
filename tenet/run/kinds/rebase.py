"""Moving a pull request to today's base. The coder makes again whatever conflicts with it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from ...judge.diff import REVISION_TRAILER, Diff, Refusal
from ...judge.judge import REFUSALS, ScoredCommit, Verdict
from ...judge.noise.models import Effect
from ...records import Result, Round, StopReason, Withdrawal
from ...text import listing, render
from ...workspace.git.mirror import FIXED_DATE
from ...workspace.git.repository import Entry
from ..brief import Brief
from ..checkpoints import Ended
from ..coder import Candidate, Coder
from ..context import Outcome
from .repair import DONE, Repair


@dataclass(frozen=True)
class Conflict:
    fork: str  # the base that the branch was made on
    tip: str
    merged: str  # today's base, with the branch's change to each file that merges
    stuck: tuple[Entry, ...]  # the other files, as the branch has them
    left_out: tuple[str, ...]  # a note for each of Tenet's commits that can't be replayed
    people: str  # who else has commits on the branch
    their_paths: frozenset[str]
    revised: bool  # a writer had tests changed, and they may be changed in that way again


@dataclass(frozen=True)
class CoderWithHeadStart:
    """Works in the tree of `commit`. Its change is still judged and kept on top of `best`."""

    coder: Coder
    commit: str

    def require_budget(self) -> None:
        self.coder.require_budget()

    def propose(self, number: int, best: ScoredCommit, brief: Brief) -> Candidate:
        return self.coder.propose(number, replace(best, commit=self.commit), brief)


@dataclass(frozen=True)
class Rebase(Repair):
    """Where every commit can be replayed, so that no round is played."""

    def ending(self, best: ScoredCommit, rounds: list[Round]) -> Ended | None:
        return DONE

    def brief(self, best: ScoredCommit, rounds: list[Round], planned: int, feedback: str) -> Brief:
        raise AssertionError("no round is played")

    def result(self, outcome: Outcome) -> Result:
        # A replay changes nothing that the reviewer read.
        result = self.confirmed(outcome, replace(self.confirmation, reviewers=[]))
        if result.branch or result.unconfirmed:
            return result.reviewed(self.earlier.review)
        with self.run.stop.allowed():
            if not self.adds_nothing(outcome.head):  # a guard or the holdout refuses it
                return result
            if self.base_is_as_good:
                return result.replace(withdrawal=Withdrawal.BASE_HAS_GAIN)
        # Nothing was tried on today's base, so the writer who asked decides what becomes of it.
        stays_open = self.run.log.request().sender and outcome.head != self.run.plan.base
        return result if stays_open else result.replace(withdrawal=Withdrawal.NO_GAIN)

    def adds_nothing(self, commit: str) -> bool:
        """False also where the commit can't be measured."""
        base = self.base
        with suppress(*REFUSALS):
            if self.run.judge.diff(base.commit, commit).entries:
                found = self.run.judge.eval_runner.compare(base.commit, commit, base.score)
                return found.outcome is not Effect.BETTER
            return True
        return False

    @property
    def base_is_as_good(self) -> bool:
        """Whether today's base scores what the pull request did."""
        final = self.earlier.final
        return final is not None and self.run.plan.agent.sign * (self.base.score - final) >= 0


@dataclass(frozen=True)
class Resolve(Rebase):
    conflict: Conflict

    def with_head_start(self, coder: Coder) -> Coder:
        """One file that conflicts leaves a whole commit out, and the rest need not be retyped."""
        mirror, start = self.run.workspace.mirror, self.run.plan.start
        changes = mirror.changes(start, self.conflict.merged)
        allowed = [entry for entry in changes if self.run.judge.rules.may_write(entry.path)]
        return CoderWithHeadStart(coder, self._commit_with(start, allowed))

    def ending(self, best: ScoredCommit, rounds: list[Round]) -> Ended | None:
        return DONE if any(round.kept for round in rounds) or self._base_has_gain else None

    def brief(self, best: ScoredCommit, rounds: list[Round], planned: int, feedback: str) -> Brief:
        conflict = self.conflict
        asked = render(
            "prompts/repair/conflict.md",
            paths=[entry.path for entry in conflict.stuck],
            ours=self._change_to_stuck_files(conflict.tip),
            theirs=self._change_to_stuck_files(self.base.commit),
            rounds=rounds,
            output=feedback,
        )
        return self.brief_with(asked)

    def admit(self, diff: Diff) -> None:
        if theirs := [path for path in diff.paths if path in self.conflict.their_paths]:
            raise Refusal(f"changes files that {self.conflict.people} changed: {listing(theirs)}")

    def judge(self, best: ScoredCommit, commit: str) -> Verdict:
        verdict = super().judge(best, commit)
        return replace(verdict, trailer=REVISION_TRAILER) if self.conflict.revised else verdict

    def result(self, outcome: Outcome) -> Result:
        if any(round.kept for round in outcome.rounds):
            return self._unless_failed(self.confirmed(outcome, self.confirmation))
        unchanged = self.unchanged(outcome)
        if outcome.reason not in (StopReason.ROUNDS, StopReason.GAVE_UP):
            return unchanged  # the attempt was cut short, and has not failed
        if self._base_has_gain:
            return unchanged.replace(withdrawal=Withdrawal.BASE_HAS_GAIN)
        if self.conflict.people or self.run.plan.agent.builds:
            return self._unless_failed(unchanged)
        rest = replace(outcome, message="", notes=[*outcome.notes, *self.conflict.left_out])
        return self._unless_failed(super().result(rest))

    def _unless_failed(self, result: Result) -> Result:
        if result.branch or result.unconfirmed:
            return result
        return result.replace(withdrawal=Withdrawal.ATTEMPT_FAILED)

    @cached_property
    def _base_has_gain(self) -> bool:
        """A base can score as well for other reasons, so the branch's own files are tried too."""
        forced = self._commit_with(self.conflict.merged, list(self.conflict.stuck))
        with self.run.stop.allowed():
            return self.base_is_as_good and self.adds_nothing(forced)

    def _change_to_stuck_files(self, commit: str) -> str:
        mirror, fork = self.run.workspace.mirror, self.conflict.fork
        paths = {e.path for e in self.conflict.stuck if self.run.judge.rules.may_write(e.path)}
        entries = [entry for entry in mirror.changes(fork, commit) if entry.path in paths]
        return self.run.judge.rules.redact(
            mirror.patch(fork, mirror.tree_with(fork, entries), "-U10")
        )

    def _commit_with(self, parent: str, entries: list[Entry]) -> str:
        mirror = self.run.workspace.mirror
        return mirror.commit(mirror.tree_with(parent, entries), parent, "What applies", FIXED_DATE)
