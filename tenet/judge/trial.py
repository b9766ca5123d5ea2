"""Running a guard on the base and on a candidate until their difference is more than chance."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

from .flaky import Decision, Tally, decide
from .regression import FINDINGS, GuardComparison, GuardRun, best_of

# A failure on the base is confirmed before it excuses one: by a rerun, and more if they are quick.
MOST_CONFIRMATIONS, CONFIRMATION_SECONDS = 4, 20


@dataclass
class BaseRuns:
    """All that is known of a guard on the base."""

    runs: list[GuardRun]
    rerun: Callable[[], GuardRun]
    remember: Callable[[GuardRun], None]
    unstable: set[str] = field(default_factory=set)  # ids that differ on every run
    _confirmed: bool = False
    _ids_checked: bool = False

    @cached_property
    def best(self) -> GuardRun:
        return best_of(self.runs)

    @cached_property
    def failures(self) -> Counter[str]:
        """How often each test that can pass on the base did not."""
        return Counter(fault for run in self.runs for fault in self._changes(run).faults())

    def compare(self, run: GuardRun) -> GuardComparison:
        """Compare with the base, rerunning it first if the result depends on a single run."""
        changes = self._changes(run)
        if changes.excused_by_base and not self._confirmed:
            self._confirm(run)
            changes = self._changes(run)
        if changes.lost and changes.added and not self._ids_checked and not run.unloaded:
            self._ids_checked = True
            self.add_run()
            changes = self._changes(run)
        return changes

    def add_run(self) -> None:
        self.runs.append(self.rerun())
        for cached in ("best", "failures"):
            vars(self).pop(cached, None)
        for run in self.runs:
            if (changes := GuardComparison(self.best, run)).added and not run.unloaded:
                self.unstable |= {name for name in self.best.tests if name not in changes.pairs}
        self.remember(self.best)

    def _confirm(self, run: GuardRun) -> None:
        self._confirmed, spent = True, 0.0
        for _ in range(MOST_CONFIRMATIONS):
            self.add_run()
            spent += (seconds := self.runs[-1].seconds)
            if spent + seconds > CONFIRMATION_SECONDS or not self._changes(run).excused_by_base:
                return

    def _changes(self, run: GuardRun) -> GuardComparison:
        return GuardComparison(self.best, run, self.unstable)


@dataclass(frozen=True)
class GuardOutcome:
    changes: GuardComparison  # of a run that shows the regression, or else of the best run
    regression: str = ""  # goes after the guard's name
    flaky: frozenset[str] = frozenset()  # what failed, and was excused


@dataclass
class CandidateRuns:
    """A guard's runs on one tree. They are kept, so that a second check can't pass by luck."""

    baseline: BaseRuns
    rerun: Callable[[], GuardRun]
    runs: list[GuardRun]
    may_be_flaky: bool = True  # a linter is not

    def add_run(self) -> None:
        self.runs.append(self.rerun())

    def changes(self, number: int = 0) -> GuardComparison:
        while len(self.runs) <= number:
            self.add_run()
        return self.baseline.compare(self.runs[number])

    def settle(self, may_lose: bool = False, only: Collection[str] | None = None) -> GuardOutcome:
        """Whether the tree is worse than the base, in any test or `only` in these."""
        while True:
            compared = [self.changes(number) for number in range(len(self.runs) or 1)]
            faults = [each.faults(may_lose) for each in compared]
            counts = Counter(f for each in faults for f in each if only is None or f in only)
            decisions = {fault: self._decide(fault, count) for fault, count in counts.items()}
            if broken := {f for f, decision in decisions.items() if decision is Decision.BROKEN}:
                shown = next(c for c, own in zip(compared, faults, strict=True) if own & broken)
                return GuardOutcome(
                    shown, self._words(shown, broken, max(counts[f] for f in broken))
                )
            if Decision.RERUN_BASE in decisions.values():
                self.baseline.add_run()
            elif Decision.RERUN_CANDIDATE in decisions.values():
                self.add_run()
            else:
                best = min(compared, key=lambda each: len(each.faults()))
                return GuardOutcome(best, flaky=frozenset(counts))

    def _decide(self, fault: str, failures: int) -> Decision:
        certain = fault == FINDINGS or not self.may_be_flaky
        if certain or self.runs[0].timed_out:  # which is too slow to try again
            return Decision.BROKEN
        base = Tally(self.baseline.failures[fault], len(self.baseline.runs))
        return decide(base, Tally(failures, len(self.runs)))

    def _words(self, shown: GuardComparison, broken: set[str], failures: int) -> str:
        what, runs = shown.describe(broken), len(self.runs)
        return what if failures == runs else f"is flaky: in {failures} of {runs} runs it {what}"
