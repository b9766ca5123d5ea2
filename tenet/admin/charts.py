"""Where a chart's points go, in percent of its box. The templates draw them as SVG."""

from collections.abc import Sequence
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


@dataclass(frozen=True)
class Trend:
    """An agent's score over its rounds."""

    marks: list[ChartPoint]
    scale: Scale

    @classmethod
    def of(cls, rounds: Sequence[DatedRound]) -> "Trend":
        scale = Scale.of([s for each in rounds for s in (each.round.before, _tried(each.round))])
        x, y = Scale(-1, len(rounds) - 1), Scale(scale.high, scale.low)  # SVG counts downwards
        marks = [
            ChartPoint(
                each, x(index), y(_tried(each.round)), y(each.round.before), y(_best(each.round))
            )
            for index, each in enumerate(rounds)
        ]
        return cls(marks, scale)

    @property
    def line(self) -> str:
        """The best score, as steps. It slopes where a run starts from a base that has moved."""
        start = f"0,{self.marks[0].start_y}"
        return " ".join([start, *(f"{m.x},{m.start_y} {m.x},{m.best_y}" for m in self.marks)])

    @property
    def kept(self) -> int:
        return sum(mark.dated.round.kept for mark in self.marks)

    @property
    def first(self) -> float:
        return self.marks[0].dated.round.before

    @property
    def last(self) -> float:
        return _best(self.marks[-1].dated.round)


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


def _best(round: Round) -> float:
    return _tried(round) if round.kept else round.before
