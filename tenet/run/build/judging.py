"""The judge of a build whose checks are tests or scripts. It knows that they fail at first."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import TypeVar

from ...conventions.changelog import required_changelog
from ...judge.diff import Refusal
from ...judge.guards import Guard, with_each
from ...judge.judge import REFUSALS, Judge, Preview, ScoredCommit, Verdict, refused
from ...judge.noise.models import Effect
from ...records import GuardReport
from ...workspace.builder import BuildFailed
from ..changelog_entry import entry_due
from .builtin import ChecksBuiltin
from .placing import placed

T = TypeVar("T")


@dataclass(frozen=True)
class BuildJudge(Judge):
    builtin: ChecksBuiltin

    @staticmethod
    def of(judge: Judge) -> Judge:
        """`judge` itself, unless its eval is the `checks` built-in."""
        if not isinstance(judge.builtin, ChecksBuiltin):
            return judge
        return BuildJudge(**{field.name: getattr(judge, field.name) for field in fields(judge)})

    def each_guard(self, commit: str, check: Callable[[Guard, str], T]) -> tuple[T, ...]:
        """With the edits whose checks pass, since those may replace tests that pin a bug."""
        mirror = self.workspace.mirror
        edits = [code for code in self.builtin.codes if code.group.original]
        if not edits or commit == self.workspace.base:
            return super().each_guard(commit, check)
        failing = {each.group for each in self.reading(commit).checks if not each.passed}
        done = [c for c in edits if not (c.group.held_out or c.group.name in failing)]
        rest = [code for code in reversed(edits) if code not in done]
        try:
            return super().each_guard(placed(mirror, commit, done, rest), check)
        except Refusal:
            with suppress(Refusal):  # what only the checks cause is mended in a later round
                if done:
                    return super().each_guard(placed(mirror, commit, (), reversed(edits)), check)
            raise

    def guard_afresh(self, commit: str) -> tuple[GuardReport, ...]:
        """A finished build is delivered with its checks, so the fresh runs have those too."""

        def with_checks() -> tuple[GuardReport, ...]:
            with suppress(Refusal, BuildFailed):  # the build's report finds it again, and says so
                return with_each(self.final_guards, lambda guard: guard.check(commit, afresh=True))
            return ()

        if self.reading(commit).score >= 1:
            reports, passed = self.workspace.both(partial(self.guard, commit), with_checks)
            if passed:
                return reports
        return super().guard_afresh(commit)

    def final_fault(self, commit: str) -> Refusal | None:
        """Why a guard refuses the commit once the visible checks are in it."""
        whole = placed(self.workspace.mirror, commit, self.builtin.visible)
        try:
            with_each(self.final_guards, lambda guard: guard.check(whole))
        except Refusal as refusal:
            return refusal
        except BuildFailed as failed:
            return Refusal(str(failed).partition("\n")[0], failed.output)
        return None

    def left_to_mend(self, commit: str) -> Refusal | None:
        """What would make a draft of a commit whose checks all pass, and a round can mend."""
        if fault := self.final_fault(commit):
            return Refusal(f"With the checks in the tree {fault}.", fault.output)
        mirror, base = self.workspace.mirror, self.workspace.base
        changelog = required_changelog(mirror, base)
        if not (changelog and self.rules.may_write(changelog.example)):
            return None
        missing = entry_due(mirror, self.builtin.suite.kind, base, commit)
        return Refusal(missing) if missing else None

    def judge(self, best: ScoredCommit, commit: str) -> Verdict:
        return super().judge(best, commit) if best.score < 1 else self.judge_in_full(best, commit)

    def judge_in_full(self, best: ScoredCommit, commit: str) -> Verdict:
        """Once every check passes, a change is kept if it mends what was left."""
        if best.score < 1:
            return super().judge_in_full(best, commit)
        try:
            guards = self._mended(best, commit)
            found = self.eval_runner.compare(best.commit, commit, best.score)
        except REFUSALS as refusal:
            return refused(refusal, None)
        reason = "the changelog has its entry"
        if self.final_fault(best.commit):
            reason = "the guards now pass with the new tests"
        return Verdict(True, reason, found, guards=guards)

    def preview(self, best: ScoredCommit, commit: str) -> Preview:
        if best.score < 1 or not self.left_to_mend(best.commit):
            return super().preview(best, commit)
        self._mended(best, commit)
        return best.score, best.score, Effect.BETTER

    def _mended(self, best: ScoredCommit, commit: str) -> tuple[GuardReport, ...]:
        self.admit(diff := self.diff(best.commit, commit))
        self.check_reading(diff, self.reading(commit))
        # A round that mends a guard is kept even if the changelog entry is still to come.
        check = self.final_fault if self.final_fault(best.commit) else self.left_to_mend
        if fault := check(commit):
            raise fault
        return self.guard(commit)
