"""A guard in a round, where only the tests that the change can affect need to run."""

from dataclasses import dataclass, field
from functools import partial

from ..workspace.views import View
from .affected_tests import affected_tests, can_select
from .call_map import CallMap, map_calls
from .diff import Diff
from .eval_runner import SLOW_SECONDS, memo_key
from .guards import Guard
from .new_tests import SelectedTests
from .regression import GuardComparison, GuardRun
from .trial import CandidateRuns


@dataclass(frozen=True)
class QuickGuard:
    guard: Guard
    # By tree and selection. None where the selected tests can't be judged apart from the others.
    _trials: dict[tuple[str, str], CandidateRuns | None] = field(default_factory=dict, init=False)

    @property
    def is_slow(self) -> bool:
        base = self.guard.on_base()
        return bool(base.files) and base.seconds >= SLOW_SECONDS

    def check(
        self, head: str, new: SelectedTests | None = None, seen: GuardRun | None = None
    ) -> None:
        """Raises Refusal. `new` are tests that are all of the change.

        `seen` is what the eval saw while it ran the same suite. It can only let the change pass.
        """
        guard = self.guard
        if seen and seen.tests and not GuardComparison(guard.on_base(), seen).faults():
            return
        selected = new if new and guard.on_base().tests else self.affected(head)
        if selected and (trial := self._trial(guard.workspace.view(head), selected)):
            guard.refuse_regression(trial.settle())
        elif self._may_select(head) and self._call_map() is None:
            # With a second core, mapping the calls for later rounds takes no extra time.
            guard.workspace.both(partial(guard.check, head), self._map_calls)
        else:
            guard.check(head)

    def affected(self, head: str) -> SelectedTests | None:
        """None where the whole suite is to run."""
        calls = self._call_map() if self._may_select(head) else None
        return affected_tests(self._diff(head), calls) if calls and calls.tests else None

    def _may_select(self, head: str) -> bool:
        return self.is_slow and can_select(self._diff(head))

    def _diff(self, head: str) -> Diff:
        """From the base, since a call that an earlier round added is in no map."""
        workspace = self.guard.workspace
        return Diff(workspace.mirror, self.guard.base_view.tree, workspace.view(head).tree)

    def _trial(self, view: View, selected: SelectedTests) -> CandidateRuns | None:
        if (key := (view.tree, str(selected))) not in self._trials:
            rerun = partial(self._run, view, selected)
            runs = CandidateRuns(self.guard.base_runs, rerun, [rerun()])
            self._trials[key] = None if self._needs_others(runs.runs[0], selected) else runs
        return self._trials[key]

    def _run(self, view: View, selected: SelectedTests) -> GuardRun:
        return self.guard.run(view, view, env=selected.env).completed_by(self.guard.on_base())

    def _needs_others(self, run: GuardRun, selected: SelectedTests) -> bool:
        """Whether the run may have failed only because the other tests were left out."""
        base = self.guard.on_base()
        changes = GuardComparison(base, run)
        if changes.fails_as_whole:
            return True
        failing = [*(changes.pairs[test] for test in changes.broken), *changes.added_failing]
        if any(run.files.get(test) not in selected.files for test in failing):
            return True
        if not changes.broken:
            return False
        return bool(GuardComparison(base, self._run(self.guard.base_view, selected)).broken)

    def _call_map(self) -> CallMap | None:
        memo = self.guard.memos.get(self._map_key)
        return None if memo is None else CallMap.model_validate(memo)

    def _map_calls(self) -> None:
        self.guard.memos.put(self._map_key, map_calls(self.guard).model_dump(mode="json"))

    @property
    def _map_key(self) -> str:
        guard = self.guard
        return memo_key(guard.workspace, guard.base_view, "call map", guard.command, guard=True)
