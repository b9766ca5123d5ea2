"""The arithmetic behind a verdict.

A *step* is the distance between two successive scores of one tree, so it is pure noise.
A *pair* is one run of each tree, and its *gain* is how much better the new tree did in it.
A *spike* is a rare run that is far off, as when the machine was busy.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean, median

SPIKE_DENSITY = 0.02  # how likely a far-off pair is, whether or not there is a gain
TIE_EVIDENCE = -0.66  # an exact tie is about twice as likely without a gain


def difference(before: float, after: float) -> float:
    """after - before without floating-point dust, so that equal differences compare equal."""
    if math.isclose(before, after, rel_tol=1e-12, abs_tol=1e-15):
        return 0.0
    return float(f"{after - before:.6g}")


def steps_of(*series: Sequence[float]) -> list[float]:
    return [abs(difference(*pair)) for scores in series for pair in pairwise(scores)]


def spread(steps: Sequence[float], damp_at: float = 3.5) -> float:
    """The root mean square of the steps, each capped at `damp_at` times the median step."""
    if not any(steps):
        return 0.0
    limit = damp_at * median(filter(None, steps))
    return math.hypot(*(min(step, limit) for step in steps)) / math.sqrt(len(steps))


def typical(scores: Sequence[float]) -> float:
    """The mean, without spikes."""
    return fmean(scores[i] for i in without_spikes(scores))


def without_spikes(values: Sequence[float]) -> list[int]:
    """The positions of all values but a rare few that lie far from the middle."""
    middle = median(values)
    offsets = [abs(difference(middle, value)) for value in values]
    # Where most pairs tie, one step of rounding is no spike; no step is larger than the gain.
    limit = 6 * median(offsets) or 3.5 * abs(middle) or math.inf
    kept = [i for i, offset in enumerate(offsets) if offset <= limit]
    rare = len(values) >= 6 and len(kept) >= 0.75 * len(values)
    return kept if rare else list(range(len(values)))


def error_of_mean(deviations: Sequence[float], steps: Sequence[float]) -> float | None:
    """Half the width of a 95% t interval, from how far each pair's gain is from the mean gain."""
    from scipy.special import stdtrit

    # How much each source says about the noise (degrees of freedom); steps count for four at most.
    own, lent = len(deviations) - 1, min(len(steps) / 2, 4)
    if not own + lent:
        return None
    squares = sum(deviation**2 for deviation in deviations)
    # A few pairs can agree by luck, so known noise may widen the interval but never narrow it.
    pooled = (squares + lent * spread(steps) ** 2) / (own + lent)
    variance = max(pooled, squares / max(own, 1))
    return float(stdtrit(max(own, lent), 0.975)) * math.sqrt(variance / len(deviations))


def margin(steps: Sequence[float], pairs: int, risk: float) -> float:
    """A gain so large that the chance of luck beating it in every one of the pairs is `risk`.

    Without an effect, a pair's gain is just one more step with a random sign. So the chance
    that all pairs win, and by more than the k-th largest step, is a matter of counting orders,
    whatever shape the noise has. The margin is the smallest step whose chance is within `risk`.
    """
    sizes = sorted(filter(None, steps), reverse=True)
    if not sizes:
        return 0 if 0.25**pairs <= risk else math.inf
    chance = math.prod((1 + i) / (len(steps) + 1 + i) / 2 for i in range(pairs))  # for k = 1
    if chance > risk:  # too few steps: go beyond the largest, as if noise were wild (Cauchy)
        return sizes[0] * math.pow(chance / risk, 1 / pairs)
    k = 1
    while k < len(sizes) and (chance := chance * (k + pairs) / k) <= risk:
        k += 1
    return sizes[k - 1]


def chance_by_luck(gains: Sequence[float]) -> float:
    """The chance of losing this little if a coin decided who wins each pair.

    This is the exact one-sided signed-rank test: pairs are weighted by the order of their
    sizes, and all ways that the coins could fall are counted.
    """
    sizes = sorted(abs(gain) for gain in gains if gain)
    if not sizes:
        return 1
    weights = _weights(sizes)
    lost = sum(weights[-gain] for gain in gains if gain < 0)
    ways = _subset_sums(tuple(weights[size] for size in sizes))
    return sum(ways[: lost + 1]) / (1 << len(sizes))


def evidence_for_gain(gain: float) -> float:
    """How one pair shifts the log odds of a two-sigma gain against none. A spike shifts nothing.

    `gain` is in units of `spread`, in which two sigma is the square root of two.
    """
    if not gain:
        return TIE_EVIDENCE
    real, none = (math.exp(-x * x / 2) + SPIKE_DENSITY for x in (gain - math.sqrt(2), gain))
    return math.log(real / none)


def _weights(sizes: list[float]) -> dict[float, int]:
    """Each size's rank, doubled so that tied ranks stay whole.

    No weight is above the middle one and a spike has half of that, so that a few huge pairs
    can neither make nor hide a gain.
    """
    middle, spike = len(sizes), 2 * median(sizes)
    ranks = {size: bisect_left(sizes, size) + bisect_right(sizes, size) for size in sizes}
    return {size: middle // 2 if size > spike else min(ranks[size], middle) for size in sizes}


@lru_cache(maxsize=256)
def _subset_sums(weights: tuple[int, ...]) -> list[int]:
    """How many subsets of the weights have each total."""
    counts = [1]
    for weight in weights:
        padding = [0] * weight
        counts = [a + b for a, b in zip(counts + padding, padding + counts, strict=True)]
    return counts
