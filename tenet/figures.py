"""Scores in people's units, rounded to what was measured.

Changes and shares are worked out from the rounded scores, so that a reader's own sums agree.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Self

Pair = tuple[float, float]

DIGITS = 3  # significant ones, unless it takes more to show a change
EXACT = Context(prec=700)  # enough for any two floats
UNITS = {
    "%": "percent|pct|percentage",
    "ms": "ms|millis|milliseconds",
    "µs": "us|microseconds",
    "ns": "ns|nanoseconds",
    "s": "secs?|seconds",
    "bytes": "bytes",
    "KB": "kb",
    "MB": "mb",
}


@dataclass(frozen=True)
class ScoreScale:
    decimals: int
    unit: str = ""

    @classmethod
    def of(cls, pairs: Sequence[Pair], unit: str = "", interval: Pair | None = None) -> Self:
        """The fewest decimals that do the scores justice, and show each pair's change."""
        values = [_exact(value) for pair in pairs for value in pair]
        largest = max(map(abs, values), default=Decimal(0))
        decimals = DIGITS - 1 - largest.adjusted()
        if interval and interval[1] > interval[0]:  # digits below the noise mean nothing
            decimals = min(decimals, -_exact((interval[1] - interval[0]) / 2).adjusted())
        written = max((-int(value.normalize().as_tuple().exponent) for value in values), default=0)
        decimals = max(0, min(decimals, written))
        while any(cls(decimals)._hides(*pair) for pair in pairs):
            decimals += 1
        return cls(decimals, unit)

    def value(self, score: float | None) -> str:
        return "-" if score is None else self._with_unit(f"{self._rounded(score):f}")

    def move(self, before: float | None, after: float | None) -> str:
        return f"{self.value(before)} → {self.value(after)}"

    def change(self, before: float | None, after: float | None) -> str:
        if before is None or after is None:
            return "-"
        delta, start = self._delta(before, after), abs(self._rounded(before))
        share = f" ({delta / start:+.1%})" if start and delta and self.unit != "%" else ""
        return self._difference(delta) + ("" if re.search(r"[+-]0\.0%", share) else share)

    def between(self, interval: Pair, before: float, after: float) -> str:
        """The interval of a change, rounded outwards so that it holds the change as shown."""
        delta = self._delta(before, after)
        low = min(delta, self._rounded(interval[0], ROUND_FLOOR))
        high = max(delta, self._rounded(interval[1], ROUND_CEILING))
        return f"{self._difference(low)} and {self._difference(high)}"

    def _hides(self, before: float, after: float) -> bool:
        """Whether rounding would lose the change, or alter it by more than a third."""
        real = EXACT.subtract(_exact(after), _exact(before))
        return abs(self._delta(before, after) - real) * 3 > abs(real)

    def _delta(self, before: float, after: float) -> Decimal:
        return EXACT.subtract(self._rounded(after), self._rounded(before))

    def _difference(self, delta: Decimal) -> str:
        digits = f"{delta:+f}" if delta else "0"
        return f"{digits} points" if self.unit == "%" else self._with_unit(digits)

    def _rounded(self, score: float, rounding: str = ROUND_HALF_EVEN) -> Decimal:
        step = Decimal(1).scaleb(-self.decimals)
        return EXACT.plus(_exact(score).quantize(step, rounding, EXACT))  # `plus` mends -0

    def _with_unit(self, digits: str) -> str:
        return f"{digits}%" if self.unit == "%" else f"{digits} {self.unit}".rstrip()


def split_unit(metric: str) -> tuple[str, str]:
    """What a metric measures, and the unit that its name ends in: p90_ms is p90, in ms."""
    for unit, names in UNITS.items():
        found = re.fullmatch(rf"(?i)(?:(.*)[_ -])?(?:{names})", metric)
        if found and not re.search(r"(?i)(^|[_ -])per$", found[1] or ""):
            return found[1] or "", unit
    return metric, ""


def _exact(score: float) -> Decimal:
    """Without the error of binary fractions: 0.1 + 0.2 is 0.3."""
    return Decimal(f"{score:.14g}")
