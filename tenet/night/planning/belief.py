"""What an agent's past rounds say about its next one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

MEMORY = 0.93  # the weight that a round keeps with each later one: agents run out of ideas
PRIOR_KEEP, PRIOR_ROUNDS = 0.35, 4.0
PRIOR_GAIN, PRIOR_USD = 0.02, 0.30
LEAST_GAIN, LEAST_COST = 1e-6, 1e-3
# Variances of a gain's logarithm: among agents, among one agent's rounds, and for an idle day.
BETWEEN, WITHIN, DRIFT = 1.0, 0.5, 0.02
RATE_DOUBT = 0.4  # a rate is bounded, so its logarithm has no long upper tail
OPTIMISM = 2.0  # standard deviations
PRIOR_COSTS = 0.3  # how many rounds' weight the typical cost has
DECAY = 0.97  # what one more round tonight is expected to leave of an agent's promise


@dataclass(frozen=True)
class PastRound:
    """A past round."""

    gain: float  # as a share of the score; 0 unless the round was kept
    cost: float  # dollars, or a command coder's seconds


@dataclass(frozen=True)
class Typical:
    """What is assumed of an agent until it shows otherwise: that it is like the others."""

    log_gain: float
    cost: float

    @classmethod
    def of(cls, histories: Sequence[Sequence[PastRound]]) -> "Typical":
        gains = [fmean(logs) for trials in histories if (logs := _log_gains(trials))]
        costs = [fmean(trial.cost for trial in trials) for trials in histories if trials]
        return cls(
            fmean(gains) if gains else math.log(PRIOR_GAIN),
            max(LEAST_COST, fmean(costs)) if costs else PRIOR_USD,
        )


@dataclass(frozen=True)
class Belief:
    keep_rate: float
    gain: float  # of a kept round
    cost: float
    rounds: float  # the weight of evidence behind the keep rate
    gains: float  # and behind the gain
    idle_days: float

    @classmethod
    def of(cls, trials: Sequence[PastRound], typical: Typical, idle_days: float = 0) -> "Belief":
        rounds = kept = logs = cost = 0.0
        for trial in trials:
            rounds, kept, logs = rounds * MEMORY + 1, kept * MEMORY, logs * MEMORY
            cost = cost * MEMORY + trial.cost
            if trial.gain > 0:
                kept, logs = kept + 1, logs + math.log(max(trial.gain, LEAST_GAIN))
        prior = WITHIN / BETWEEN
        return cls(
            keep_rate=(kept + PRIOR_KEEP * PRIOR_ROUNDS) / (rounds + PRIOR_ROUNDS),
            gain=math.exp((logs + prior * typical.log_gain) / (kept + prior)),
            cost=(cost + PRIOR_COSTS * typical.cost) / (rounds + PRIOR_COSTS),
            rounds=rounds + PRIOR_ROUNDS,
            gains=kept + prior,
            idle_days=idle_days,
        )

    def promise(self, later: float = 0) -> float:
        """An upper estimate of a round's gain, `later` rounds from now. Optimism explores."""
        rate = self.keep_rate
        doubt = RATE_DOUBT * (1 - rate) / (rate * (self.rounds + later))
        # The size of its gains can only be learned from an agent that has some.
        doubt += WITHIN / (self.gains + rate * later) * min(1, rate / PRIOR_KEEP) ** 2
        doubt += DRIFT * self.idle_days / (1 + later)
        return rate * self.gain * math.exp(OPTIMISM * math.sqrt(doubt) + later * math.log(DECAY))


def _log_gains(trials: Sequence[PastRound]) -> list[float]:
    return [math.log(max(trial.gain, LEAST_GAIN)) for trial in trials if trial.gain > 0]
