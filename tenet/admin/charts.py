"""Where a chart's points go, in percent of its box. The templates draw them as SVG."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ..records import Round
from ..store.browse import DatedRound


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Scale":
        return cls(min(values), max(values))

    def __call__(self, value: float) -> float:
        # Halved first, since the difference of two huge scores can overflow.
        span = self.high / 2 - self.low / 2
        return round((value / 2 - self.low / 2) / span * 100, 2) if span else 50


@dataclass(frozen=True)
class ChartPoint:
    dated: DatedRound
    x: float
    y: float  # the round's own score, kept or not
    start_y: float
    best_y: float  # the best score after the round
    look: str  # kept, reverted, or dropped where it was kept and its gain did not stand


@dataclass(frozen=True)
class Trend:
    """An agent's score over its rounds."""

    marks: list[ChartPoint]
    scale: Scale
    first: float
    last: float

    @classmethod
    def of(cls, rounds: Sequence[DatedRound], dropped: Mapping[int, float | None]) -> "Trend":
        """`dropped` has the runs that left no gain, each with its base's score if that is known."""
        steps = list(_steps(rounds, dropped))
        tried = [_tried(each.round) for each in rounds]
        scale = Scale.of([*tried, *(score for step in steps for score in step)])
        x, y = Scale(-1, len(rounds) - 1), Scale(scale.high, scale.low)  # SVG counts downwards
        marks = []
        for index, (each, (start, best)) in enumerate(zip(rounds, steps, strict=True)):
            look = "dropped" if each.round.kept and each.run_id in dropped else each.round.verdict
            marks.append(ChartPoint(each, x(index), y(tried[index]), y(start), y(best), look))
        return cls(marks, scale, steps[0][0], steps[-1][1])

    @property
    def line(self) -> str:
        """The best score, as steps. It slopes where a run starts from a base that has moved."""
        start = f"0,{self.marks[0].start_y}"
        return " ".join([start, *(f"{m.x},{m.start_y} {m.x},{m.best_y}" for m in self.marks)])

    @property
    def kept(self) -> int:
        return sum(mark.dated.round.kept for mark in self.marks)


@dataclass(frozen=True)
class SampleSeries:
    name: str
    values: Sequence[float]

    @property
    def mean(self) -> float:
        return fmean(self.values)


@dataclass(frozen=True)
class Samples:
    """The readings behind a noisy verdict."""

    sides: tuple[SampleSeries, SampleSeries]
    scale: Scale

    @classmethod
    def of(cls, round: Round) -> "Samples | None":
        """None where the eval is exact."""
        before, after = round.before_samples, round.after_samples
        if not (before and after) or len(set(before)) == len(set(after)) == 1:
            return None
        return cls(
            (SampleSeries("Before", before), SampleSeries("After", after)),
            Scale.of([*before, *after]),
        )


def _tried(round: Round) -> float:
    return round.before if round.after is None else round.after


def _steps(
    rounds: Sequence[DatedRound], dropped: Mapping[int, float | None]
) -> Iterator[tuple[float, float]]:
    """The score that stood before and after each round."""
    starts: dict[int, float] = {}
    for each in rounds:
        round, start = each.round, starts.setdefault(each.run_id, each.round.before)
        if each.run_id not in dropped:
            yield round.before, _tried(round) if round.kept else round.before
        else:
            base = dropped[each.run_id]
            yield (start, start) if base is None else (base, base)
