"""What the paired runs say beyond the score, and the rest of a gain's evidence."""

from dataclasses import dataclass
from statistics import median
from typing import Self

from tenet.conventions.commit_style import CommitStyle
from tenet.judge.diff import Diff, Refusal
from tenet.judge.eval_runner import EvalRunner
from tenet.judge.file_kinds import CODE
from tenet.judge.noise.decision import PairedRuns
from tenet.judge.noise.models import Rule
from tenet.judge.noise.sampling import CONFIRM_PAIRS
from tenet.judge.noise.stats import chance_by_luck
from tenet.judge.output.units import convert
from tenet.records import BenchmarkTime, Reading
from tenet.run.conventions import body_of
from tenet.text import clip, one_line
from tenet.workspace.files import is_under
from tenet.workspace.git.commits import commits
from tenet.workspace.git.mirror import Mirror
from tenet.workspace.git.repository import ABSENT

from .sandbox.job import IN_SECONDS, PEAK_MB
from .sandbox.measure import natural_unit

SLOWDOWN = 0.05  # of one benchmark. Less can come from where the code happens to lie in memory.
SLOWDOWN_RISK = 0.01
FEW_PAIRS = 4  # for slow benchmarks, losing every pair is clear enough from this many on
# Growth in peak memory counts when it is over both a share of the base's and a number of megabytes.
MEMORY_FOR_DRAFT, MEMORY_REFUSED = (0.25, 10), (1.0, 50)
LONGEST_EXPLANATION = 480  # characters
MOST_SOURCES = 3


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

    def slowdown_is_unclear(self) -> bool:
        """Whether a benchmark looks slower, on too few pairs to be sure either way."""
        return len(self.before) < CONFIRM_PAIRS and any(
            _slower_by(pairs) > SLOWDOWN and sum(gain < 0 for gain in pairs.gains) > pairs.pairs / 2
            for pairs in self._by_benchmark().values()
        )

    def refuse_slowdown(self) -> None:
        """All the benchmarks share one risk of a false alarm, or a large suite would often fail."""
        found = self._by_benchmark()
        for name, pairs in found.items():
            luck = chance_by_luck([-gain for gain in pairs.gains])
            is_clear = luck <= max(SLOWDOWN_RISK / len(found), 0.5 ** max(pairs.pairs, FEW_PAIRS))
            if is_clear and _slower_by(pairs) > SLOWDOWN:
                raise Refusal(f"makes the benchmark {name} {_slower_by(pairs):.0%} slower")

    def _by_benchmark(self) -> dict[str, PairedRuns]:
        runs = [*self.before, *self.after]
        names = [name for name in self.before[0].secondary if name != PEAK_MB]
        if any(run.secondary.keys() != runs[0].secondary.keys() for run in runs):
            raise Refusal("changes which benchmarks run")
        sides = (self.before, self.after)
        return {
            name.removesuffix(IN_SECONDS): _paired(
                *(tuple(run.secondary[name] for run in side) for side in sides)
            )
            for name in names
        }


def _paired(before: tuple[float, ...], after: tuple[float, ...]) -> PairedRuns:
    return PairedRuns(before, after, (), Rule(-1, timing=True, max_runs=2 * len(before)))


def _time(name: str, pairs: PairedRuns) -> BenchmarkTime:
    found = pairs.estimate
    unit, length = natural_unit(found.before)
    interval = found.interval and (found.interval[0] / length, found.interval[1] / length)
    before, after = found.before / length, found.after / length
    return BenchmarkTime(name=name, unit=unit, before=before, after=after, interval=interval)


def _slower_by(pairs: PairedRuns) -> float:
    """By the middle pair, which a few disturbed runs don't move."""
    return (
        median(after / before for before, after in zip(pairs.before, pairs.after, strict=True)) - 1
    )


def explanation(mirror: Mirror, base: str, head: str) -> str:
    """The coder's own words: the start of each commit's body, or their subjects if that is long."""
    found = commits(mirror, base, head, "--no-merges")
    subjects = [CommitStyle(longest=200).subject(it.subject, "") for it in found]
    bodies = [body_of(it.message).partition("\n\n")[0] for it in found]
    said = [body or subject for body, subject in zip(bodies, subjects, strict=True)]
    said = said if len(" ".join(said)) < LONGEST_EXPLANATION else subjects
    return one_line(" ".join(f"{text.rstrip('.')}." for text in said), LONGEST_EXPLANATION + 20)


def sources_of(eval_runner: EvalRunner) -> dict[str, str]:
    """The workload's code that the base lacks, so that a reviewer can read what was timed."""
    workspace = eval_runner.workspace
    added = Diff(workspace.mirror, workspace.base, workspace.pinned.commit).entries
    new = (it for it in added if it.old_mode == ABSENT and it.is_file and CODE.search(it.path))
    shown = [it for it in new if not is_under(it.path, *eval_runner.files.hidden)][:MOST_SOURCES]
    return {it.path: clip(workspace.mirror.read(it).decode(errors="replace"), 6000) for it in shown}
