"""Deciding from scores whether a change is better, worse or not yet clear. Pure functions."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, fmean

from . import stats
from .models import Effect, Noise, Rule

MIN_PAIRS = 3  # where time allows: fewer can't show that the noise has grown
MIN_GAIN_PAIRS = 20  # spent at most on telling which side of min_gain a real gain lies
RANK_RISK = 0.001  # each time that a round's ranks are tested
MARGIN_RISK = 0.002  # for all the times that a round's margin is tested
CONFIRM_RISK = 0.005  # for the two tests of a confirmation together
GIVE_UP = -3.2  # log odds: about 25 to 1 against a gain of two sigma
NOISIER = 2.5  # times the stored steps, at which they no longer describe the eval


@dataclass(frozen=True)
class Estimate:
    before: float
    after: float
    interval: tuple[float, float] | None  # 95%, of after - before


@dataclass(frozen=True)
class PairedRuns:
    """Scores of both trees, taken in pairs, and the eval's noise as known beforehand."""

    before: tuple[float, ...]
    after: tuple[float, ...]
    history: tuple[float, ...]
    rule: Rule

    @property
    def pairs(self) -> int:
        return len(self.before)

    @property
    def out_of_time(self) -> bool:
        return self.pairs >= self.rule.pairs

    @cached_property
    def gains(self) -> list[float]:
        """Positive where the new tree won, whichever way the metric goes."""
        pairs = zip(self.before, self.after, strict=True)
        return [self.rule.sign * stats.difference(*pair) for pair in pairs]

    @cached_property
    def steps(self) -> list[float]:
        """The run-to-run differences to judge by.

        Old ones are dropped if the eval is now clearly noisier.
        """
        old, new = stats.steps_of(self.before), stats.steps_of(self.after)
        if old and self.history and max(fmean(old), fmean(new)) > NOISIER * fmean(self.history):
            return old + new
        return [*self.history, *old, *new]

    @cached_property
    def estimate(self) -> Estimate:
        """The figures to report: means over the pairs that are not spikes."""
        kept = stats.without_spikes(self.gains)
        before, after = (fmean(side[i] for i in kept) for side in (self.before, self.after))
        mean = after - before
        deviations = [self.after[i] - self.before[i] - mean for i in kept]
        error = stats.error_of_mean(deviations, self.steps)
        return Estimate(before, after, None if error is None else (mean - error, mean + error))


def exact_effect(before: float, after: float, rule: Rule) -> Effect:
    """The outcome for two scores taken at face value."""
    gain = rule.sign * stats.difference(before, after)
    if gain <= 0:
        return Effect.WORSE if gain else Effect.NO_BETTER
    needed = before + rule.sign * rule.min_gain
    return Effect.TOO_SMALL if rule.sign * stats.difference(needed, after) < 0 else Effect.BETTER


def interim_effect(trial: PairedRuns) -> Effect | None:
    """A round's effect after its latest pair of runs, or None if another pair is needed."""
    testable = trial.pairs >= MIN_PAIRS or trial.out_of_time
    if testable and (outcome := _proven(trial, RANK_RISK, _margin_risk(trial.rule))):
        return None if _unsure_of_min_gain(trial) else outcome
    if _hopeless(trial):
        return Effect.NO_BETTER
    return Effect.UNDECIDED if trial.out_of_time else None


def final_effect(trial: PairedRuns) -> Effect:
    """A confirmation's answer. Its number of pairs was fixed beforehand, so it is tested once."""
    # Where even winning every pair could be luck, ranks are of no use: the margin gets all risk.
    margin_share = 1 if 0.5**trial.pairs > CONFIRM_RISK else 0.2
    if outcome := _proven(trial, CONFIRM_RISK * 0.8, CONFIRM_RISK * margin_share):
        return outcome
    return Effect.NO_BETTER if _hopeless(trial) else Effect.UNDECIDED


def detectable_gain(noise: Noise, rule: Rule) -> float | None:
    """About the smallest gain that is kept four times in five; None for a deterministic eval."""
    if not noise.noisy:
        return None
    spread, pairs = stats.spread(noise.steps), rule.pairs
    shortfall = spread * NormalDist().inv_cdf(0.8 ** (1 / pairs))  # of the unluckiest pair
    by_margin = stats.margin(noise.steps, pairs, _margin_risk(rule)) + shortfall
    if 0.5**pairs > RANK_RISK:  # too few pairs for ranks
        return by_margin
    # Fitted to simulation. More pairs stop helping where early stopping gives up on the gain.
    by_ranks = spread * max(1.0, 4 / math.sqrt(pairs - 6))
    return min(by_margin, by_ranks)


def _proven(trial: PairedRuns, rank_risk: float, margin_risk: float) -> Effect | None:
    """The effect, if a test shows a gain or a loss and the confidence interval agrees."""
    margin = _margin(trial, margin_risk)
    for direction in (1, -1):  # a gain, then a loss
        wins = [direction * gain for gain in trial.gains]
        if min(wins) > margin or stats.chance_by_luck(wins) <= rank_risk:
            found, side = trial.estimate, direction * trial.rule.sign
            if found.interval and all(side * end > 0 for end in found.interval):
                return exact_effect(found.before, found.after, trial.rule)
    return None


def _margin(trial: PairedRuns, risk: float) -> float:
    """The gain that luck is unlikely to reach.

    While time remains it must also hold for the fresh runs alone, since the stored noise may be out
    of date.
    """
    margin = stats.margin(trial.steps, trial.pairs, risk)
    if trial.out_of_time:
        return margin
    fresh = list(map(max, stats.steps_of(trial.before), stats.steps_of(trial.after)))
    return max(margin, stats.margin(fresh, trial.pairs, risk))


def _margin_risk(rule: Rule) -> float:
    """Testing after each pair gives luck several tries, so the first six share the risk."""
    tries = max(rule.pairs - MIN_PAIRS + 1, 1)
    return MARGIN_RISK / min(tries, 6)


def _unsure_of_min_gain(trial: PairedRuns) -> bool:
    """Whether more pairs should be spent on telling a large enough gain from a too small one."""
    if trial.out_of_time or trial.pairs >= MIN_GAIN_PAIRS or not trial.estimate.interval:
        return False
    low, high = trial.estimate.interval
    return low < trial.rule.sign * trial.rule.min_gain < high


def _hopeless(trial: PairedRuns) -> bool:
    """Whether a gain of two sigma is now unlikely. Stopping early here never keeps a change."""
    wins, losses = sum(g > 0 for g in trial.gains), sum(g < 0 for g in trial.gains)
    if wins >= 0.75 * trial.pairs:
        return False
    # Rounded scores that nearly always tie have a tiny spread; one step must not pass for a spike.
    smallest_step = min(filter(None, trial.steps), default=1)
    spread = max(stats.spread(trial.steps, damp_at=2.5), smallest_step / 2)
    evidence = sum(stats.evidence_for_gain(gain / spread) for gain in trial.gains)
    return losses >= wins + 4 or evidence <= GIVE_UP
