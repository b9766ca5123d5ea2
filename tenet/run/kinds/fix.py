"""Mending the repository's checks that fail on Tenet's commit and pass on the base."""

from dataclasses import dataclass, replace
from functools import cached_property

from ...judge.diff import Diff, Refusal
from ...judge.guards import Guard, GuardBroken
from ...judge.judge import ScoredCommit
from ...judge.silencing import refuse_lost_tests, refuse_silencing
from ...languages.ci.check_names import commands_of_checks
from ...records import Result, Round
from ...store.memos import Memos
from ...text import render
from ..brief import Brief
from ..context import Outcome
from .repair import Repair

MOST_TRIED = 6  # commands of the failing jobs


@dataclass(frozen=True)
class Reproduction:
    guard: Guard
    output: str


@dataclass(frozen=True)
class Fix(Repair):
    def brief(self, best: ScoredCommit, rounds: list[Round], planned: int, feedback: str) -> Brief:
        plan, redact = self.run.plan, self.run.judge.rules.redact
        asked = render(
            "prompts/repair/fix.md",
            failures=plan.failures,
            reproduced=self._reproduced,
            patch=self.run.workspace.mirror.patch(plan.base, plan.start, "-M", "-U10"),
            rounds=rounds,
            output=feedback,
        )
        return self.brief_with(redact(asked))

    def admit(self, diff: Diff) -> None:
        judge = self.run.judge
        refuse_silencing(diff, judge.diff(self.base.commit, diff.old))
        for each in self._reproduced:
            each.guard.check(self.confirmation.final_commit(diff.new))
        judge.guard(diff.new)
        if not self.run.plan.agent.builds:  # a build's checks show a lost test
            refuse_lost_tests(diff, judge.guards)

    def result(self, outcome: Outcome) -> Result:
        is_kept = any(round.kept for round in outcome.rounds)
        result = self.confirmed(outcome, self.confirmation) if is_kept else self.unchanged(outcome)
        if not outcome.rounds:  # it ended before anything was tried
            return result
        with self.run.stop.allowed():
            return result.replace(reproduced=tuple(each.guard.command for each in self._reproduced))

    @cached_property
    def _reproduced(self) -> list[Reproduction]:
        """The failing jobs' commands that, in the sandbox too, pass only on the base."""
        workspace = self.run.workspace
        project = workspace.project(workspace.view(self.base.commit))
        names = [failure.name for failure in self.run.plan.failures]
        commands = commands_of_checks(project, workspace.sandbox.toolchain, names)
        return [found for each in commands[:MOST_TRIED] if (found := self._reproduce(each))]

    def _reproduce(self, command: str) -> Reproduction | None:
        judge, memos = self.run.judge, Memos(self.run.log.lease)
        plain = Guard(command, self.run.workspace, judge.rules.files, memos)
        # CI sees a build with its checks in the tree, as the final guards do.
        guard = replace(next(iter(judge.final_guards), plain), command=command)
        try:
            guard.check(self.confirmation.final_commit(self.run.plan.start))
        except GuardBroken:
            return None
        except Refusal as refusal:
            return Reproduction(guard, f"{refusal}\n{refusal.output}")
        return None
