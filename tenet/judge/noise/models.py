"""What goes into a comparison of two trees, and what comes out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from pydantic import BaseModel, ConfigDict

from .stats import spread

MAX_PAIRS = 40
MAX_STEPS = 200
CALM_STEPS = 100  # this many identical repeats in a row make a noisy eval deterministic again
SETTLED_REPEATS = 10  # identical repeats after which a deterministic eval gets the fewest checks


class Effect(StrEnum):
    BETTER = "better"  # the only one that keeps a change
    NO_BETTER = "no_better"
    WORSE = "worse"
    TOO_SMALL = "too_small"  # a real gain, under `min_gain`
    UNDECIDED = "undecided"  # the runs allowed were used up


@dataclass(frozen=True)
class Rule:
    """What counts as a gain, and how many runs may be spent on finding out."""

    sign: int  # +1 to maximize, -1 to minimize
    min_gain: float = 0
    timing: bool = False  # declared noisy, however often its scores tie
    max_runs: int = 80  # for one call; an answer needs two, so two are always allowed
    steady: bool = False  # built to give one score, so its baseline gets fewer runs

    @property
    def runs(self) -> int:
        return max(2, self.max_runs)

    @property
    def pairs(self) -> int:
        return min(MAX_PAIRS, self.runs // 2)


class Noise(BaseModel):
    """An eval's measured noise. It is stored between rounds and runs."""

    model_config = ConfigDict(frozen=True)

    noisy: bool = False
    repeats: int = 0  # identical repeats seen while it looked deterministic
    steps: tuple[float, ...] = ()  # the latest distances between successive scores of one tree

    @property
    def sigma(self) -> float | None:
        """How far one run typically is from the true score: its standard deviation."""
        return spread(self.steps) / math.sqrt(2) if self.noisy else None

    @property
    def settled(self) -> bool:
        return self.repeats >= SETTLED_REPEATS

    @property
    def margin(self) -> float:
        """Twice the largest distance seen between two runs of one tree; 0 if they never differ."""
        return 2 * max(self.steps, default=0)

    def explains(self, one: float, other: float) -> bool:
        """Whether these could be two scores of the same tree."""
        return abs(one - other) <= self.margin

    def after_repeats(self, count: int) -> Self:
        return type(self)(repeats=min(SETTLED_REPEATS, self.repeats + count))

    def after_steps(self, steps: Sequence[float], rule: Rule) -> Self:
        kept = (*self.steps, *steps)[-MAX_STEPS:]
        if not rule.timing and len(kept) >= CALM_STEPS and not any(kept[-CALM_STEPS:]):
            return type(self)(repeats=SETTLED_REPEATS)
        return type(self)(noisy=True, steps=kept)


@dataclass(frozen=True)
class Baseline:
    score: float
    samples: tuple[float, ...]  # empty when the score came from the cache
    noise: Noise


@dataclass(frozen=True)
class Comparison:
    outcome: Effect
    before: float
    after: float
    interval: tuple[float, float] | None  # 95%, of after - before; None when deterministic
    before_samples: tuple[float, ...]  # the fresh runs behind the figures
    after_samples: tuple[float, ...]
    noise: Noise
