"""Telling a flaky test from one that a change broke, on as few runs as it takes.

Two explanations are weighed: the test fails as often on both sides, or much more often on the
candidate. Runs are added until one of them is clearly the more likely.
"""

from dataclasses import dataclass
from enum import Enum, auto

# How often a test fails by chance, and what share of tests do so.
CHANCE_RATES = {0.003: 0.7, 0.03: 0.25, 0.15: 0.035, 0.5: 0.014, 0.8: 0.001}
# The same for a test that a change broke. Only rates well above the base's count as broken.
BROKEN_RATES = {0.5: 0.5, 1.0: 0.5}
LEAST_RISE = 0.2
BROKEN_ODDS, FLAKY_ODDS = 150, 1.5
MOST_RUNS = 16  # of the candidate, and no more of the base
LAST_ODDS = 20  # enough to refuse, when no more runs are allowed


class Decision(Enum):
    """In order of precedence, where several tests are in question."""

    BROKEN = auto()
    RERUN_BASE = auto()
    RERUN_CANDIDATE = auto()
    FLAKY = auto()


@dataclass(frozen=True)
class Tally:
    failures: int
    runs: int

    def likelihood(self, rate: float) -> float:
        return rate**self.failures * (1 - rate) ** (self.runs - self.failures)


def decide(base: Tally, candidate: Tally) -> Decision:
    """For a test that failed on the candidate. It is never excused before it has passed there."""
    odds, never_passed = _odds_of_broken(base, candidate), candidate.failures == candidate.runs
    if candidate.runs >= MOST_RUNS:
        return Decision.BROKEN if never_passed or odds >= LAST_ODDS else Decision.FLAKY
    if never_passed:
        sure = candidate.runs >= 3 and odds >= BROKEN_ODDS
        return Decision.BROKEN if sure else Decision.RERUN_CANDIDATE
    if odds <= FLAKY_ODDS:
        return Decision.FLAKY
    if candidate.failures > 1 and base.runs < candidate.runs:
        return Decision.RERUN_BASE
    return Decision.BROKEN if odds >= 3 * BROKEN_ODDS else Decision.RERUN_CANDIDATE


def _odds_of_broken(base: Tally, candidate: Tally) -> float:
    same = worse = 0.0
    for rate, share in CHANCE_RATES.items():
        weight = share * base.likelihood(rate)
        same += weight * candidate.likelihood(rate)
        worse += weight * sum(
            part * candidate.likelihood(higher)
            for higher, part in BROKEN_RATES.items()
            if higher >= rate + LEAST_RISE
        )
    return worse / same
