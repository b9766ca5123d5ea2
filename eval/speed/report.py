"""What the paired runs say beyond the score: each benchmark's time, and peak memory."""

from dataclasses import dataclass
from statistics import median
from typing import Self

from tenet.judge.diff import Refusal
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.noise.decision import PairedRuns, final_effect
from tenet.judge.noise.models import Effect, Rule
from tenet.judge.output.units import convert
from tenet.records import BenchmarkTime, Reading

from .sandbox.job import PEAK_MB

SLOWDOWN = 0.05  # of one benchmark. Less can come from where the code happens to lie in memory.
# Growth in peak memory counts when it is over both a share of the base's and a number of megabytes.
MEMORY_FOR_DRAFT, MEMORY_REFUSED = (0.25, 10), (1.0, 50)


@dataclass(frozen=True)
class Timings:
    """The readings of two commits, pair by pair."""

    before: list[Reading]
    after: list[Reading]

    @classmethod
    def latest(cls, eval_runner: EvalRunner, old: str, new: str) -> Self:
        return cls(eval_runner.compared_readings(old), eval_runner.compared_readings(new))

    @property
    def peak_mb(self) -> tuple[float, float]:
        sides = (self.before, self.after)
        before, after = (median(run.secondary[PEAK_MB] for run in side) for side in sides)
        return before, after

    def memory_growth(self, share: float, megabytes: float) -> str:
        """Words for the growth, if it is over both limits."""
        before, after = self.peak_mb
        grows = after - before > max(share * before, megabytes)
        return f"raises peak memory from {before:.0f} MB to {after:.0f} MB" if grows else ""

    def total(self, name: str) -> BenchmarkTime:
        sides = (self.before, self.after)
        before, after = (tuple(convert(r.score, r.unit, "s") for r in side) for side in sides)
        return _time(name, _paired(before, after))

    def benchmarks(self) -> list[BenchmarkTime]:
        return [_time(name, pairs) for name, pairs in self._by_benchmark().items()]

    def may_have_slowdown(self) -> bool:
        return any(it.after > it.before * (1 + SLOWDOWN) for it in self.benchmarks())

    def refuse_slowdown(self) -> None:
        for name, pairs in self._by_benchmark().items():
            slower = pairs.estimate.after / pairs.estimate.before - 1
            if slower > SLOWDOWN and final_effect(pairs) is Effect.WORSE:
                raise Refusal(f"makes the benchmark {name} {slower:.0%} slower")

    def _by_benchmark(self) -> dict[str, PairedRuns]:
        runs = [*self.before, *self.after]
        names = [name for name in self.before[0].secondary if name != PEAK_MB]
        if any(run.secondary.keys() != runs[0].secondary.keys() for run in runs):
            raise Refusal("changes which benchmarks run")
        sides = (self.before, self.after)
        return {
            name: _paired(*(tuple(run.secondary[name] for run in side) for side in sides))
            for name in names
        }


def _paired(before: tuple[float, ...], after: tuple[float, ...]) -> PairedRuns:
    return PairedRuns(before, after, (), Rule(-1, timing=True, max_runs=2 * len(before)))


def _time(name: str, pairs: PairedRuns) -> BenchmarkTime:
    found = pairs.estimate
    return BenchmarkTime(name=name, before=found.before, after=found.after, interval=found.interval)
